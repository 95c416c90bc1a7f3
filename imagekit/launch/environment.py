"""The variables that `--env` and `--env-file` ask for, sorted by how each reaches the engine."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from imagekit import contract
from imagekit.errors import InputError
from imagekit.launch.path import folders_of
from imagekit.messages import warn
from imagekit.redaction import SECRET_VALUE, looks_secret

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_IMAGE_UMASK = 0o022
# Docker reads an env file by lines of at most 64 KiB.
_LONGEST_LINE = 65_000
_IMAGE_PATH_FOLLOWS = "Name container folders only. The image's own PATH always follows them."


@dataclass(frozen=True)
class Environment:
    # These may appear on a command line.
    plain: Mapping[str, str] = field(default_factory=dict)
    # The engine's client inherits these from this process, so only their names are passed.
    inherited: Sequence[str] = ()
    # Neither of these may reach a command line.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    from_files: Mapping[str, str] = field(default_factory=dict, repr=False)
    files: Sequence[Path] = ()
    path: str | None = None

    def hidden_lines(self) -> str:
        """The secrets and the files' values, as an env file that an engine reads literally."""
        hidden = {**self.from_files, **self.secrets}
        return "".join(f"{name}={value}\n" for name, value in hidden.items())

    def values(self, host: Mapping[str, str]) -> dict[str, str]:
        inherited = {name: host[name] for name in self.inherited}
        return {**self.from_files, **self.secrets, **inherited, **self.plain}

    def without(self, names: Collection[str]) -> "Environment":
        def kept(variables: Mapping[str, str]) -> dict[str, str]:
            return {name: value for name, value in variables.items() if name not in names}

        from_files = kept(self.from_files)
        # A dry run names the files. One that holds a removed value must not be named.
        is_whole = from_files == self.from_files
        return replace(
            self,
            plain=kept(self.plain),
            inherited=[name for name in self.inherited if name not in names],
            secrets=kept(self.secrets) | ({} if is_whole else from_files),
            from_files=from_files if is_whole else {},
            files=self.files if is_whole else (),
        )

    def with_defaults(self, variables: Mapping[str, str]) -> "Environment":
        """Adds those of `variables` that the user has not given. They must hold no secret."""
        given = {*self.plain, *self.inherited, *self.secrets, *self.from_files}
        added = {name: value for name, value in variables.items() if name not in given}
        return replace(self, plain={**self.plain, **added})

    def with_git_settings(
        self,
        settings: Sequence[tuple[str, str]],
        of_image: Mapping[str, str],
        host: Mapping[str, str],
    ) -> "Environment":
        """Adds them as GIT_CONFIG_KEY_N and so on, after the user's or else the image's last."""
        given = self.values(host)
        count = {**of_image, **given}.get("GIT_CONFIG_COUNT", "")
        first = int(count) if count.isdecimal() else 0
        # A later value would outrank the user's, except where git adds the values up.
        chosen = {key.lower() for name, key in given.items() if name.startswith("GIT_CONFIG_KEY_")}
        chosen.discard("safe.directory")
        added = [(key, value) for key, value in settings if key.lower() not in chosen]
        variables = {"GIT_CONFIG_COUNT": str(first + len(added))}
        for index, (key, value) in enumerate(added, first):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return self.without(variables).with_defaults(variables) if added else self

    def with_umask(self, umask: int) -> "Environment":
        """Adds UMASK, unless the image has that umask anyway."""
        return self if umask == _IMAGE_UMASK else self.with_defaults({"UMASK": f"{umask:03o}"})


def read_environment(
    files: Sequence[Path], words: Sequence[str], host: Mapping[str, str]
) -> Environment:
    """The last mention of a name wins, and `words` come after `files`."""
    from_files = _read_files(files) if files else {}
    typed: dict[str, str | None] = {}
    for name, value in map(_parse_variable, words):
        if value is None and name not in host:
            warn(f"--env {name} is left out, because this host has no such variable.")
        else:
            typed[name] = value

    file_path = from_files.pop("PATH", None)
    path = typed.pop("PATH", file_path)
    _check_given_path(path, host.get("PATH"))
    values = {name: value for name, value in typed.items() if value is not None}
    secrets = {name: value for name, value in values.items() if looks_secret(name, value)}
    from_files = {name: value for name, value in from_files.items() if name not in typed}
    for name, value in {**from_files, **secrets}.items():
        _check_fits_a_line(name, value)
    return Environment(
        plain={name: value for name, value in values.items() if name not in secrets},
        inherited=[name for name in typed if name not in values],
        secrets=secrets,
        from_files=from_files,
        files=files,
        path=path,
    )


def _read_files(files: Sequence[Path]) -> dict[str, str]:
    # Imported on use, so that a launch with no file does not wait for the parser.
    from imagekit.host.envfile import read_env_file

    return {name: value for file in files for name, value in read_env_file(file).items()}


def host_umask() -> int:
    # The only way to read it is to set it.
    os.umask(umask := os.umask(0o077))
    return umask


def _parse_variable(argument: str) -> tuple[str, str | None]:
    name, has_value, value = argument.partition("=")
    # The argument is left out of the message, since it may be a key with no name before it.
    if not _NAME.fullmatch(name) or SECRET_VALUE.search(name):
        raise InputError("--env takes NAME=VALUE or NAME, with a NAME of letters, digits and _.")
    if argument == "PATH":
        raise InputError(
            "--env PATH would hand the host's PATH to the container.",
            "Write --env PATH=FOLDER. The image's own PATH always follows it.",
        )
    return name, value if has_value else None


def _check_given_path(given: str | None, host_path: str | None) -> None:
    folders, host_folders = folders_of(given), set(folders_of(host_path))
    if any(folder.startswith(("$", "~")) for folder in folders):
        raise InputError("Nothing expands a $ or a ~ in the given PATH.", _IMAGE_PATH_FOLLOWS)
    # This is what arrives if the user's shell has expanded PATH=/x:$PATH.
    if host_folders <= set(folders) and not host_folders <= set(folders_of(contract.PATH)):
        raise InputError("The given PATH holds the host's own PATH.", _IMAGE_PATH_FOLLOWS)


def _check_fits_a_line(name: str, value: str) -> None:
    line = f"{name}={value}"
    if re.search(r"[\0\n\ud800-\udfff]|\r$", line) or len(line.encode()) > _LONGEST_LINE:
        raise InputError(
            f"The value of {name} cannot be kept off the command line:"
            f" it is not one line of UTF-8 text of at most {_LONGEST_LINE:,} bytes.",
            f"Export {name} in this shell, and pass --env {name}.",
        )
