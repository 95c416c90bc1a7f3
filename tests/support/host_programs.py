"""Programs laid out as their installers leave them on a host. Each prints its arguments."""

import struct

from tests.support.commands import write_script

X86_64, AARCH64 = 62, 183
GLIBC_LOADER = "/lib64/ld-linux-x86-64.so.2"
MUSL_LOADER = "/lib/ld-musl-x86_64.so.1"
MACH_O = b"\xcf\xfa\xed\xfe" + bytes(60)


def elf(machine=X86_64, loader=GLIBC_LOADER):
    """The headers of a binary, with no code."""
    name = f"{loader}\0".encode()
    header = b"\x7fELF\x02\x01".ljust(18, b"\0") + struct.pack(
        "<H12xQ14xHH6x", machine, 64, 56, 1 if loader else 0
    )
    return header + struct.pack("<I4xQ16xQ16x", 3, 120, len(name)) + name


def with_loader(binary, loader):
    """A real binary, made to ask for another loader."""
    table, size, count = struct.unpack_from("<32xQ14xHH", binary)
    name = f"{loader}\0".encode()
    changed = bytearray(binary + name)
    for segment in range(table, table + size * count, size):
        if binary[segment : segment + 4] == b"\3\0\0\0":
            struct.pack_into("<Q", changed, segment + 8, len(binary))
            struct.pack_into("<Q", changed, segment + 32, len(name))
    return bytes(changed)


def write_binary(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def claude_installer(home, binary, name="claude"):
    real = write_binary(home / f".local/share/{name}/versions/2.1.0", binary)
    return link(home / ".local/bin" / name, real)


def npm_package(modules, dependencies):
    """A command that needs a second file and a dependency. Returns the command's file."""
    package = modules / "@acme/tool"
    write_script(dependencies / "say/index.js", "module.exports = console.log\n")
    write_script(package / "lib/main.js", "require('say')(process.argv.slice(2).join(' '))\n")
    return write_script(package / "bin/cli.js", "#!/usr/bin/env node\nrequire('../lib/main.js')\n")


def nvm_global(home, name="gemini"):
    prefix = home / ".nvm/versions/node/v24.1.0"
    modules = prefix / "lib/node_modules"
    npm_package(modules, modules / "@acme/tool/node_modules")
    return link(prefix / "bin" / name, "../lib/node_modules/@acme/tool/bin/cli.js")


def npm_local(project, name="gemini"):
    npm_package(project / "node_modules", project / "node_modules")
    return link(project / "node_modules/.bin" / name, "../@acme/tool/bin/cli.js")


def venv(folder, python, version, name="aider"):
    """A virtual environment with one command, as pip writes it. Returns the command."""
    own_python = link(folder / "bin/python", python)
    (folder / "pyvenv.cfg").write_text(f"home = {own_python.readlink().parent}\n")
    module = "import sys\ndef main():\n    print(*sys.argv[1:])\n"
    write_script(folder / "lib" / version / "site-packages/tool.py", module)
    start = f"#!{own_python}\n"
    if " " in str(folder):
        start = f"#!/bin/sh\n'''exec' '{own_python}' \"$0\" \"$@\"\n' '''\n"
    return write_script(folder / "bin" / name, f"{start}from tool import main\nmain()\n")


def pipx(home, version, name="aider"):
    """Made with the system's Python."""
    command = venv(home / ".local/share/pipx/venvs/tool", "/usr/bin/python3", version, name)
    return link(home / ".local/bin" / name, command)


def uv_tool(home, python_prefix, version, name="aider"):
    """Made with a Python that uv manages, and reaches through a link to its folder."""
    alias = link(home / ".local/share/uv/python/cpython-3-linux", python_prefix)
    command = venv(home / ".local/share/uv/tools/tool", alias / "bin" / version, version, name)
    return link(home / ".local/bin" / name, command)


def wrapper(home, program, name="claude"):
    return write_script(home / ".local/bin" / name, f'#!/bin/bash\nexec "{program}" "$@"\n')


def home_relative(home, name="helper"):
    """The contract's known-broken shape: it needs a file of the home, outside its dotfolder."""
    write_script(home / "tools/helper/say.sh", 'echo "$@"\n')
    return write_script(home / ".local/bin" / name, '#!/bin/sh\n. "$HOME/tools/helper/say.sh"\n')
