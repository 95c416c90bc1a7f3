"""Follows an engine's build output: shows progress, and explains a failure."""

import re
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

from imagekit.engine import BuildRequest, Engine
from imagekit.engine.address import is_loopback
from imagekit.engine.docker import INSTALL_BUILDX, NO_BUILDX, TURN_ON_CONTAINERD_STORE
from imagekit.errors import ImagekitError
from imagekit.flock import locked_fairly
from imagekit.messages import note
from imagekit.site import Site

_BUILDKIT_LINE = re.compile(r"#(\d+) (\d+\.\d+(?: |$))?(.*)")
_STEP_TITLE = re.compile(r"\[((?:linux/\S+ )?[\w-]+) +\d+/\d+\] RUN .*?/([\w-]+)\.sh\b")
_PODMAN_STEP = re.compile(
    r"(?:\[\d+/\d+\] )?STEP \d+/\d+: (?:FROM \S+ AS (\S+)|RUN .*?/([\w-]+)\.sh)"
)
_LINES_KEPT = 12
# The build scripts explain their own failures in lines that start so: a cause, then a next step.
_OWN_LINE = "imagekit: "
# How Docker fails an export while another build is writing the same layer or the same tag.
_EXPORT_CLASH = re.compile(r"already exists|locked for|: unavailable|: not found|does not exist")
# How BuildKit fails when two builds have steps in common: now and then, and when one is stopped.
_SOLVER_CLASH = re.compile(r"inconsistent graph state|no active session|failed to get state for")
_SITE_CHECKSUM = "site-checksum: "
_SECONDS_BEFORE_RETRY = (0.5, 2, 5, 15, 45, 120)

_NETWORK_ADVICE = (
    "Check the network. Behind a proxy or a mirror, see the site settings in"
    " `imagekit build --help`."
)
# The first pattern that the failure's text matches gives the next step.
_ADVICE = (
    (r"no builder \S+ found", "`docker buildx ls` lists the builders."),
    (
        r"\[internal\] waiting for connection",
        "The builder does not answer. Check that its BuildKit runs, and its address and"
        " certificates: `docker buildx ls` shows the address.",
    ),
    (
        r"to switch to context",
        "That builder belongs to another Docker context. To build, verify and keep the image on"
        " that engine, set DOCKER_CONTEXT to it and leave out --builder.",
    ),
    (r"[Cc]ache export.* not supported", TURN_ON_CONTAINERD_STORE),
    (
        r"EINTEGRITY|Hash mismatch|DO NOT MATCH THE HASHES",
        "A download does not have the hash in the lock. Restore imagekit.lock if it was edited;"
        " otherwise distrust the registry or mirror.",
    ),
    (
        r"no usable wheels|[Bb]uilding from source is disabled",
        "Name the package that has no wheel under the agent's `install_scripts:` in the spec, to"
        " build it from source.",
    ),
    (
        r"exec format error|no match for platform",
        "For another architecture the base must have it, and this machine needs QEMU: install"
        " qemu-user-static, or build there with --builder.",
    ),
    (
        r"load metadata for|pull access denied|initializing source|pinging",
        "The base image could not be pulled. Check `base:` in the spec, `docker login`, and that"
        " the engine can reach its registry.",
    ),
    (
        r"CERT_|certificate verif|SELF_SIGNED|UNABLE_TO_VERIFY|UnknownIssuer|local issuer",
        "A server's certificate is not trusted. Set IMAGEKIT_CA_BUNDLE to your CA's PEM file.",
    ),
    (r"Unable to locate package|no installation candidate", "Check `packages:` in the spec."),
    (
        r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ETIMEDOUT|[Ff]ailed to fetch|Could not (resolve|connect)"
        r"|Failed to (establish|connect)|Unable to connect|Connection refused",
        _NETWORK_ADVICE,
    ),
    (r"[Nn]o space left", "Free some disk space, for example with `docker builder prune`."),
)


class BuildLog:
    """Reads the plain output of buildx or Podman, a line at a time.

    It reads the lines as they are, and masks the site's credentials only in what it shows. A user
    name may be any word, including one that the parser looks for.
    """

    def __init__(self, report: Callable[[str], None], site: Site | None = None) -> None:
        self._site = site or Site()
        self.running: dict[str, str] = {}
        self._report = report
        self._output: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_LINES_KEPT))
        self._failed_step: str | None = None
        self._first_line = ""
        self._podman_stage = ""
        # For each step that reads the site settings: if it failed, the checksum of those it had.
        self._site_checksums: dict[str, str | None] = {}

    def read(self, line: str) -> None:
        self._first_line = self._first_line or line
        if match := _BUILDKIT_LINE.fullmatch(line):
            step, seconds, text = match.groups()
            # A line with a time is the step's own output, even if it starts with ERROR or DONE.
            if not seconds:
                self._read_buildkit(step, text)
            elif text.startswith(_SITE_CHECKSUM):
                if step in self._site_checksums:
                    self._site_checksums[step] = text.removeprefix(_SITE_CHECKSUM)
            elif text.strip():
                self._output[step].append(text)
        elif match := _PODMAN_STEP.match(line):
            self._read_podman_step(match[1], match[2])
        elif line and _SITE_CHECKSUM not in line:
            self._output[""].append(line)

    def _read_buildkit(self, step: str, text: str) -> None:
        if title := _STEP_TITLE.match(text):
            self.running[step] = f"{title[1]}: {title[2]}"
            if "type=secret,id=site" in text:
                self._site_checksums.setdefault(step, None)
        elif text.startswith("exporting to "):
            self.running[step] = "export"
        elif text.startswith(("DONE ", "CACHED", "CANCELED")):
            if (name := self.running.pop(step, None)) and text != "CANCELED":
                self._report(f"{name}: {text.lower()}")
        # A missing --cache-from source is reported as an error, but the build goes on.
        elif text.startswith("ERROR") and "cache importer" not in text:
            self._failed_step = self._failed_step or step
            if not text.startswith("ERROR: process "):
                self._output[step].append(text)
        elif text.strip() and text != "...":
            self._output[step].append(text)

    def _read_podman_step(self, stage: str | None, script: str | None) -> None:
        self._podman_stage = stage or self._podman_stage
        if script:
            self._output[""].clear()
            self.running[""] = f"{self._podman_stage}: {script}"
            self._report(self.running[""])

    def failure(self) -> ImagekitError:
        # Without buildx, Docker names the problem in its first line and then prints its usage.
        if re.search(NO_BUILDX, self._first_line):
            return ImagekitError("Docker has no buildx.", INSTALL_BUILDX)
        step = self._failed_step or ""
        lines = list(self._output[step]) or list(self._output[""])
        own = [self.masked(line).partition(" ")[2] for line in lines if line.startswith(_OWN_LINE)]
        detail = [line for line in lines if not line.startswith(_OWN_LINE)]
        text = "\n".join(detail)
        advice = next((advice for pattern, advice in _ADVICE if re.search(pattern, text)), None)
        # A set-up step's packages are not the spec's, and the step's own message says what to do.
        if self.running.get(step, "").endswith("setup-step") and "in the spec" in (advice or ""):
            advice = None
        if advice == _NETWORK_ADVICE:
            advice = _proxy_advice(self._site, text) or advice
        where = f" at {self.running[step]}" if step in self.running else ""
        shown = [f"  {self.masked(line)[:300]}" for line in detail]
        next_step = advice or " ".join(own[1:]) or "Run again with --verbose for the whole log."
        return ImagekitError("\n".join([f"The build failed{where}.", *shown, *own[:1]]), next_step)

    def masked(self, line: str) -> str:
        # imagekit's own sentences show a user name only inside a URL, which is always masked.
        return self._site.redact(line, user_names=_OWN_LINE not in line)

    def export_clashed(self) -> bool:
        """Whether the image was built, and only another build kept it from being stored."""
        step = self._failed_step or ""
        return self.running.get(step) == "export" and bool(_EXPORT_CLASH.search(self._errors()))

    def site_clashed(self) -> bool:
        """Whether the step that failed ran with another build's site settings."""
        found = self._site_checksums.get(self._failed_step or "")
        return found is not None and found != self._site.checksum()

    def solver_clashed(self) -> bool:
        return any(map(_SOLVER_CLASH.search, (*self._output[""], self._errors())))

    def _errors(self) -> str:
        """What BuildKit says of the step that failed."""
        lines = self._output[self._failed_step or ""]
        return "\n".join(line for line in lines if line.startswith("ERROR"))


def _proxy_advice(site: Site, output: str) -> str | None:
    """The next step, if the site settings themselves explain a failed connection."""
    for name, address in site.addresses.items() if site.network != "host" else ():
        if _is_on_loopback(address):
            return (
                f"{name} names this host's loopback, which a build cannot reach from its own"
                " network. Set IMAGEKIT_BUILD_NETWORK=host or, with Docker Desktop, write"
                " host.docker.internal in the address."
            )
    if "HTTPS_PROXY" in site.variables and "HTTP_PROXY" not in site.variables and "http:" in output:
        return "HTTPS_PROXY is set, but apt fetches over http. Set HTTP_PROXY too."
    return None


def _is_on_loopback(address: str) -> bool:
    try:
        return is_loopback(urlsplit(address if "://" in address else f"//{address}").netloc)
    except ValueError:
        return False


def run_build(engine: Engine, request: BuildRequest, *, verbose: bool = False) -> None:
    """Build, with live progress on a terminal and plain lines elsewhere."""
    # BuildKit takes some steps' results from any build that is still running, even when it is told
    # to use no cache. The image would then get that build's old packages.
    runs_alone = request.no_cache or bool(request.no_cache_stages)
    what = "the build cache: a build with --refresh or --no-cache runs alone on this machine"
    with locked_fairly("the build cache", shared=not runs_alone, what=what):
        _build_with_retries(engine, request, verbose)


def _build_with_retries(engine: Engine, request: BuildRequest, verbose: bool) -> None:
    for seconds in (*_SECONDS_BEFORE_RETRY, None):
        with _display(verbose, request.site) as (log, on_line):
            if engine.build(request, on_line, redact=False):
                return
        if seconds is None or not (
            log.export_clashed() or log.solver_clashed() or log.site_clashed()
        ):
            raise log.failure()
        note("Another build got in the way of this one. Trying again.")
        time.sleep(seconds)
        if log.export_clashed():
            # The steps have just run, so their results are fresh.
            request = replace(request, no_cache=False, no_cache_stages=())


@contextmanager
def _display(verbose: bool, site: Site) -> Iterator[tuple[BuildLog, Callable[[str], None]]]:
    if verbose or not sys.stderr.isatty():
        log = BuildLog((lambda _: None) if verbose else note, site)

        def read_plainly(line: str) -> None:
            if verbose:
                note(log.masked(line))
            log.read(line)

        yield log, read_plainly
        return

    # Imported on use, so that a build in a script does not wait for it.
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    log = BuildLog(lambda text: console.print(Text(text, style="dim")), site)
    with console.status("starting") as status:

        def read_live(line: str) -> None:
            log.read(line)
            status.update(Text("\n  ".join(log.running.values()) or "copying"))

        yield log, read_live
