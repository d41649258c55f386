"""What a sandbox shows of this machine: the system and the toolchain, and nothing personal."""

import os
import re
import shutil
from functools import cache as remembered
from pathlib import Path

from pgspec.toolchain import cache, unprivileged

# Not /run, /var or /tmp, where other programs have their sockets.
SYSTEM = tuple(
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "sys", "nix/store")
)

_ACCOUNTS = Path("/etc/passwd")
_PROGRAMS = ("cc", "gcc", "clang", "ld", "ccache", "bison", "flex", "m4", "perl", "prove")
_NAMING_FOLDERS = re.compile(
    r"CC|(C|CPP|LD)FLAGS|CPATH|(C_INCLUDE|LIBRARY|LD_LIBRARY|PKG_CONFIG)_PATH|PERL5?LIB"
)
_PASSED_ON = re.compile(
    rf"{_NAMING_FOLDERS.pattern}|PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|CXX|CXXFLAGS|AR|CC_LD"
    r"|CCACHE_\w+|NIX_\w+|[A-Z]+SAN_OPTIONS|PG_TEST_\w+|PGCTLTIMEOUT"
)
_ABSOLUTE = re.compile(r"(?:^|[\s:,=]|-[ILB])(/[^\s:,]+)")


def variables() -> dict[str, str]:
    """The environment variables that builds and tests go by. The others may hold secrets."""
    return {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}


def accounts() -> Path | None:
    """A file in place of /etc/passwd, if that lacks the user, as with LDAP. initdb looks there."""
    uid = unprivileged.run_as().get("user", os.geteuid())
    if re.search(rb"^[^:]*:[^:]*:%d:" % uid, _ACCOUNTS.read_bytes(), re.MULTILINE):
        return None
    line = f"pgspec:x:{uid}:{os.getegid()}::/:/bin/sh\n"
    entry = cache.entry("tools", "passwd", [line], lambda path: (path / "passwd").write_text(line))
    return entry / "passwd"


def hidden() -> list[Path]:
    """The user's home, if it lies within a folder of the system."""
    home = _home()
    is_own = home.is_dir() and home.stat().st_uid == os.geteuid() != 0
    return [home] if is_own and set(home.parents) & set(SYSTEM) else []


def toolchain() -> list[Path]:
    """Where compilers, Perl and their libraries are installed outside the system's folders."""
    named = [value for name, value in os.environ.items() if _NAMING_FOLDERS.fullmatch(name)]
    programs = [*_PROGRAMS, *os.environ.get("CC", "").split()]
    return _toolchain(tuple(programs), tuple(named), os.environ.get("PATH", os.defpath), _home())


def of_program(program: Path) -> list[Path]:
    """The folders that a program needs, unless they are the system's."""
    found = []
    for path in dict.fromkeys([program.absolute(), program.resolve()]):
        prefix = path.parent.parent
        if path.parent.name != "bin":
            found.append(path.parent)
        elif _is_personal(prefix):
            found += [prefix / name for name in ("bin", "lib", "libexec", f"share/{path.name}")]
        else:
            found.append(prefix)
    return list(filter(_is_wanted, found))


@remembered
def _toolchain(
    programs: tuple[str, ...], named: tuple[str, ...], search: str, _whose: Path
) -> list[Path]:
    located = (shutil.which(name, path=search) for name in programs)
    folders = [folder for path in located if path for folder in of_program(Path(path))]
    others = (Path(path) for value in named for path in _ABSOLUTE.findall(value))
    wanted = [*folders, *filter(_is_wanted, others)]
    return [path for path in wanted if not set(path.parents) & set(wanted)]


def _is_wanted(path: Path) -> bool:
    shown = any(map(path.is_relative_to, SYSTEM)) and not any(map(path.is_relative_to, hidden()))
    if shown or _is_personal(path) or not os.access(path, os.F_OK):
        return False
    return unprivileged.reachable(path)


def _is_personal(folder: Path) -> bool:
    return (_home() / ".local").is_relative_to(folder.resolve())


def _home() -> Path:
    return Path(os.environ.get("HOME") or "/").resolve()
