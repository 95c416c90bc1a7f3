"""A script that takes the place of an agent's program, and reports what reaches it."""

import re
import secrets
import shlex
from dataclasses import dataclass

from imagekit import contract
from imagekit.verify.suite.subject import Subject

# As root: put a script in the place of the real program.
_REPLACE_PROGRAM = 'rm "$1" && printf "%s" "$2" >"$1" && chmod 755 "$1"'
# Its report goes two ways, because a hook may redirect the output or give it its own /tmp. The
# words that choose what it does hold the token, so that no text which a hook adds can match them.
_STAND_IN = """#!/bin/sh
case $* in
--version) exec echo {version} ;;
*--fail-{token}*) exit 7 ;;
*prompt-{token}*) printf '[%s]' "$@" | tee /tmp/{token}; exit {status} ;;
*--outer-{token}*) exec timeout --signal=KILL {seconds} /usr/local/bin/{agent} --inner-{token} ;;
*--inner-{token}*) exec echo '[{token} inner]' ;;
*--wait-{token}*)
    trap 'echo "[{token} signal]"; exit' TERM
    echo {token}
    sleep $(({seconds:.0f} + 5)) &
    wait
    exit ;;
*argument-{token}*) ;;
*)
    # Only the terminal's foreground process group may read it.
    read -r _ _ _ _ group _ _ foreground _ </proc/$$/stat
    test -t 0 && test -t 1 && test "$group" = "$foreground" && echo '[{token} terminal]'
    exit 0 ;;
esac
read -r line
printf '[%s]' "{token} $(id -un)" "$@" "$line" "$PWD" "$HOME" "$PROBE" | tee /tmp/{token}
echo '[{token} stderr]' >&2
case $* in *argument-{token}) ;; *) echo '[{token} appended]' ;; esac
"""
# A prompt, with the characters that mean something to a shell or to printf.
_PROMPT = """Don't cut 5" off $HOME, 100%, `true` or a\\b *\nin this prompt-"""
_GIVE_PROMPT = """rm -f /tmp/{token}
{start} "$@"; echo "[{token} status $?]"
cat /tmp/{token} 2>/dev/null"""
# A hook that holds a lock would keep an agent that its agent starts waiting for ever.
INNER_SECONDS = 15
# The stand-in ends with this after a prompt, since a hook that loses a status gives 0 or 1.
_PROMPT_STATUS = 7


@dataclass(frozen=True)
class PromptReport:
    """What `prompt_script` printed, with the reports of the stand-in that has `token`."""

    token: str
    printed: str

    @property
    def was_reached(self) -> bool:
        return f"prompt-{self.token}]" in self.printed or self.had_terminal

    @property
    def had_terminal(self) -> bool:
        """Only a start with no prompt reports this."""
        return f"[{self.token} terminal]" in self.printed

    @property
    def has_prompt(self) -> bool:
        """Whether it came unchanged at the end of an argument, which may begin with other text."""
        return f"{prompt_for(self.token)}]" in self.printed

    @property
    def has_prompt_alone(self) -> bool:
        return f"[{prompt_for(self.token)}]" in self.printed

    @property
    def status(self) -> int | None:
        """None if the start did not end in time."""
        found = re.search(rf"\[{self.token} status (\d+)]", self.printed)
        return int(found[1]) if found else None

    @property
    def has_own_status(self) -> bool:
        return self.status == _PROMPT_STATUS


def prompt_for(token: str) -> str:
    return _PROMPT + token


def prompt_script(start: str, token: str) -> str:
    """A shell script that runs the command `start` with its own arguments, which hold a prompt."""
    return _GIVE_PROMPT.format(start=start, token=token)


def install_stand_in(subject: Subject, container: str, agent: str) -> str:
    """Returns the token that marks its reports."""
    token, patience = secrets.token_hex(8), subject.allowing_for_emulation(INNER_SECONDS)
    # A hook may read the version, for its log.
    version = shlex.quote(subject.manifest.agents[agent].version or "1.0.0")
    stand_in = _STAND_IN.format(
        token=token, agent=agent, seconds=patience, version=version, status=_PROMPT_STATUS
    )
    subject.execute(container, "sh", "-c", _REPLACE_PROGRAM, "sh", program_of(agent), stand_in)
    return token


def program_of(agent: str) -> str:
    return f"{contract.AGENTS_FOLDER}/{agent}/bin/{agent}"
