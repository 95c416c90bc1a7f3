"""What the image holds."""

import re

import pytest
from testinfra.host import Host

from imagekit import contract
from imagekit.sources import SOURCES
from imagekit.verify.suite.failures import expect, fail, output_of, require_nothing_found
from imagekit.verify.suite.subject import Subject

# How Docker's and Podman's histories show a layer that the Dockerfile copied from a stage.
_COPIED_STAGE = re.compile(r"\bCOPY (/ /|/out/ /|dir:\w+ in /)(\s|$)")
# One of the spec's `tools` may replace a program on purpose.
_HIDDEN_PROGRAMS = f"""cd /usr/local/bin && for name in *; do
case $(readlink -f "$name") in {contract.TOOLS_FOLDER}/*) continue ;; esac
if [ -x "$name" ] && [ -e "/usr/bin/$name" ] && ! [ "$name" -ef "/usr/bin/$name" ]; then
echo "$name"; fi; done"""
_CLOSED_HOMES = "find /home -maxdepth 1 -type d ! -perm -o+x"
# The programs, libraries, Perl modules and time zones that dpkg installed, without their documents.
_DELETED_FILES = (
    r"grep -hE '^/usr/(bin|lib|share/(perl|zoneinfo))/' /var/lib/dpkg/info/*.list"
    r" | grep -viE '\.(md|html|rst|txt|map)$|/(docs?|man|tests?|examples?|EXTERNALLY-MANAGED)(/|$)'"
    r" | perl -nle 'print unless -e || -l'"
)


@pytest.mark.clause("base")
def check_base_is_debian_with_glibc(subject: Subject, files: Host) -> str:
    expect("the distribution", "debian", output_of(files, ". /etc/os-release && echo $ID"))
    expect("the C library", "glibc", output_of(files, "getconf GNU_LIBC_VERSION").split(" ")[0])
    platform = f"linux/{output_of(files, 'dpkg --print-architecture')}"
    expect("the platform", subject.chosen_platform, platform)
    return f"Debian {output_of(files, 'cat /etc/debian_version')}, {platform}"


@pytest.mark.clause("manifest")
def check_the_manifest_was_not_deleted(files: Host) -> None:
    """Without it, the image would be judged by the first release's milder rules."""
    if not files.file(f"{contract.KIT_FOLDER}/entrypoint").exists:
        pytest.skip("the image may be older than manifests")
    if not files.file(contract.MANIFEST).exists:
        fail(contract.MANIFEST, "the file that says what the image holds", "none")


@pytest.mark.clause("ENTRYPOINT")
def check_the_entrypoint_is_the_kits(subject: Subject) -> str | None:
    """A wrapper runs as root on the user's mounts, and no check can tell what it does to them."""
    kit, found = contract.KIT_FOLDER, subject.inspected["Config"].get("Entrypoint") or []
    first_release = [contract.AS_AGENT, "/usr/bin/tini", "-s", "--", f"{kit}/start"]
    if found in ([f"{kit}/entrypoint"], first_release):
        return None
    if not subject.is_from_first_release:
        fail("ENTRYPOINT", "the kit's, with any set-up in an `enter` hook", " ".join(found))
    return f"note: it is not the kit's, but {' '.join(found) or 'none'}"


@pytest.mark.clause("Node")
def check_node_has_the_major_and_npm(subject: Subject, files: Host) -> str:
    version = output_of(files, "node --version")
    if not version.startswith(f"v{subject.manifest.node}."):
        fail("node", f"major {subject.manifest.node}", version)
    package = output_of(files, "dpkg-query -W -f '${Version}' nodejs")
    if "nodesource" not in package:
        fail("the package nodejs", "NodeSource's", package)
    # A cache of its own, since the clause `left out` is looking for files in root's.
    npm_prefix = "HOME=/dev/shm TMPDIR=/dev/shm npm prefix -g --logs-max=0"
    expect("npm prefix -g", "/usr/local", output_of(files, npm_prefix))
    return version


@pytest.mark.clause("tools")
def check_tools_are_on_path(subject: Subject, files: Host) -> str:
    tools = " ".join([*contract.COMMANDS, *subject.manifest.utilities])
    script = f"for tool in {tools}; do command -v $tool >/dev/null || echo $tool; done"
    if missing := output_of(files, script).split():
        fail(", ".join(missing), "a command on PATH", "none")
    find = "find /usr/local/bin /usr/bin -lname '/root/*'"
    require_nothing_found("links into /root, which the agent user cannot enter", files, find)
    # A set-up step's home is in /tmp, and is deleted. Any other target may be mounted later.
    dangling = "find /usr/local/bin -xtype l"
    require_nothing_found(
        "links to what a build left in /tmp", files, f"{dangling} -lname '/tmp/*'"
    )
    notes = []
    if links := ", ".join(output_of(files, dangling).splitlines()):
        notes.append(f"note: {links} links to a file that the image lacks")
    if subject.is_customized and (hidden := ", ".join(output_of(files, _HIDDEN_PROGRAMS).split())):
        notes.append(f"note: a file in /usr/local/bin hides Debian's {hidden}")
    return "; ".join(notes)


@pytest.mark.clause("packages")
def check_packages_are_installed(subject: Subject, files: Host) -> str:
    listing = output_of(files, "dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\\n'")
    installed = {
        name.strip(",")
        for line in listing.splitlines()
        if line.startswith("installed ")
        for name in line.split()[1:]
    }
    wanted = (*contract.PACKAGES, *subject.manifest.packages)
    if missing := [name for name in wanted if name not in installed]:
        fail(", ".join(missing), "an installed package", "none")
    if not subject.is_customized or not (gone := files.run(_DELETED_FILES).stdout.splitlines()):
        return ""
    # A team may have slimmed the image on purpose.
    return f"note: files of installed packages were deleted, such as {', '.join(gone[:3])}"


@pytest.mark.clause("left out")
def check_no_other_toolchain_or_cache(subject: Subject, files: Host) -> None:
    search = f"for tool in {' '.join(contract.LEFT_OUT)}; do command -v $tool; done; true"
    for tool in output_of(files, search).split():
        # The spec's own set-up steps, tools or packages may bring one.
        real = output_of(files, f"readlink -f {tool}")
        is_asked_for = (
            subject.manifest.has_setup
            or real.startswith(f"{contract.TOOLS_FOLDER}/")
            or (subject.manifest.packages and files.run("dpkg -S %s", real).rc == 0)
        )
        if not is_asked_for:
            fail("compilers and other runtimes", "none", tool)
    of_sources = (folder for source in SOURCES.values() for folder in source.caches)
    caches = ["/var/lib/apt/lists", "/var/cache/apt", *of_sources]
    find = (f"{{ ! test -e {folder} || find {folder} -type f -size +0; }}" for folder in caches)
    require_nothing_found("build caches", files, " && ".join(find))


@pytest.mark.clause("ENV {name}")
@pytest.mark.parametrize("name", contract.ENV)
def check_environment(files: Host, name: str) -> str:
    expect(name, contract.ENV[name], output_of(files, f'echo "${name}"'))
    return contract.ENV[name]


@pytest.mark.clause("folders")
def check_folders_start_empty(files: Host) -> str:
    for folder in (contract.OVERRIDES, contract.HOME, contract.WORKSPACE):
        if not files.file(folder).is_directory:
            fail(folder, "a folder", "none")
        expect(f"the content of {folder}", "", output_of(files, f"ls -A {folder}"))
    # A new volume gets the folder's owner, and under --user the entrypoint cannot change that.
    find = f"find {contract.HOME} {contract.WORKSPACE} -maxdepth 0 -uid 0 ! -perm /022"
    require_nothing_found("without `chown agent:`, folders that only root can write", files, find)
    expect("the working folder", contract.WORKSPACE, output_of(files, "pwd"))
    expect("XDG_CONFIG_HOME", "unset", output_of(files, 'echo "${XDG_CONFIG_HOME-unset}"'))
    # `open` mounts a repository at its path on the host, which is most often below /home.
    closed = ", ".join(files.run(_CLOSED_HOMES).stdout.splitlines())
    return closed and f"note: without `chmod o+x`, `open` cannot reach a repository below {closed}"


@pytest.mark.clause("programs are root's")
def check_the_agent_user_cannot_change_programs(files: Host) -> None:
    writable = f"-perm -o+w -o -gid {contract.DEFAULT_ID} -perm -g+w"
    # A few of Debian's own programs belong to system accounts.
    owners = {
        f"/usr/local /etc/passwd {contract.OVERRIDES}": "! -uid 0",
        "/usr/bin /usr/sbin /usr/lib": f"-uid {contract.DEFAULT_ID}",
    }
    find = " && ".join(
        f"find {places} ! -type l \\( {owner} -o {writable} \\)" for places, owner in owners.items()
    )
    require_nothing_found(
        "without `chown root` and `chmod go-w`, files that others may change", files, find
    )


@pytest.mark.clause("layers")
def check_the_os_the_kit_and_each_agent_have_a_layer(subject: Subject) -> None:
    # The image's other layers, such as those of a Dockerfile that starts FROM it, do not count.
    manifest = subject.manifest
    found = sum(bool(_COPIED_STAGE.search(step)) for step in subject.steps)
    wanted = ["the OS", *manifest.agents, *manifest.tools, *["the app"] * bool(manifest.app)]
    if found <= len(wanted):
        fail("layers", f"one each for {', '.join(wanted)} and the entrypoint", str(found))


@pytest.mark.clause("hooks")
def check_hook_files_are_read_only(subject: Subject, files: Host) -> None:
    if not subject.manifest.hooks:
        pytest.skip("the spec has no hooks")
    if not files.file(f"{contract.KIT_FOLDER}/hooks.sh").exists:
        fail(f"{contract.KIT_FOLDER}/hooks.sh", "the script that runs the hooks", "none")
    folder = contract.HOOK_FILES_FOLDER
    find = f"! test -e {folder} || find {folder} -type f -perm /222"
    require_nothing_found("writable embedded files", files, find)
