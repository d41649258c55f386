"""The package managers of other systems than Debian, and their names for Debian's packages."""

import os
import platform
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Manager:
    """`systems` are IDs of os-release. `names` has the packages that it calls otherwise than Debian
    does, and `commands` those that it lacks.
    """

    program: str
    verb: str
    systems: tuple[str, ...]
    names: Mapping[str, str] = field(default_factory=dict)
    commands: Mapping[str, str] = field(default_factory=dict)
    needs_root: bool = True

    def command(self, packages: Iterable[str]) -> str:
        """The shell command that installs what Debian has in these packages."""
        wanted = set(packages)
        steps = [self.commands[name] for name in sorted(wanted & self.commands.keys())]
        if own := sorted({self.names.get(name, name) for name in wanted - self.commands.keys()}):
            sudo = ["sudo"] if self.needs_root and os.geteuid() != 0 else []
            steps.insert(0, " ".join([*sudo, self.program, self.verb, *own]))
        return " && ".join(dict.fromkeys(steps))


_JDK, _LIBC, _IPC_RUN = "default-jdk-headless", "libc6-dev", "libipc-run-perl"
_DRIVER = "chromium-driver"
_RPM = {
    _JDK: "java-21-openjdk-devel",
    _LIBC: "glibc-devel",
    _IPC_RUN: "perl-IPC-Run",
    _DRIVER: "chromedriver",
}

APT = Manager("apt-get", "install", ("debian", "ubuntu"))
_DNF = Manager("dnf", "install", ("rhel", "centos"), _RPM | {"iproute2": "iproute"})
_MANAGERS = (
    APT,
    _DNF,
    replace(_DNF, systems=("fedora",), names={**_DNF.names, _JDK: "java-latest-openjdk-devel"}),
    replace(_DNF, systems=("amzn",), names={**_DNF.names, _JDK: "java-21-amazon-corretto-devel"}),
    replace(_DNF, program="yum"),
    Manager("zypper", "install", ("suse", "opensuse", "sles"), _RPM),
    Manager(
        "pacman",
        "-S",
        ("arch",),
        {
            _JDK: "jdk-openjdk",
            _LIBC: "glibc",
            _IPC_RUN: "perl-ipc-run",
            _DRIVER: "chromium",
            "python3": "python",
        },
    ),
    Manager(
        "apk",
        "add",
        ("alpine",),
        {
            _JDK: "openjdk21-jdk",
            _LIBC: "musl-dev",
            _IPC_RUN: "perl-ipc-run",
            _DRIVER: "chromium-chromedriver",
            "perl": "perl-utils",  # which has prove
        },
    ),
    Manager(
        "xbps-install",
        "-S",
        ("void",),
        _RPM | {_JDK: "openjdk21", _DRIVER: "chromium", "maven": "apache-maven"},
    ),
    Manager(
        "emerge",
        "--noreplace",
        ("gentoo",),
        {
            _JDK: "virtual/jdk",
            _LIBC: "virtual/libc",
            _IPC_RUN: "dev-perl/IPC-Run",
            _DRIVER: "www-client/chromium",
            "binutils": "sys-devel/binutils",
            "git": "dev-vcs/git",
            "maven": "dev-java/maven-bin",
            "python3": "dev-lang/python",
            "tar": "app-arch/tar",
            "bzip2": "app-arch/bzip2",
        },
    ),
    Manager(
        "pkg",
        "install",
        ("freebsd",),
        {
            _JDK: "openjdk21",
            _LIBC: "gcc",
            _IPC_RUN: "p5-IPC-Run",
            _DRIVER: "chromium",
            "perl": "perl5",
            "tar": "gtar",
        },
    ),
    Manager(
        "brew",
        "install",
        ("darwin",),
        # Homebrew's own openjdk is not put on the path.
        {_JDK: "temurin", _DRIVER: "chromedriver", "python3": "python", "tar": "gnu-tar"},
        {
            _IPC_RUN: "cpan IPC::Run",
            _LIBC: "xcode-select --install",
            "gcc": "xcode-select --install",
        },
        needs_root=False,
    ),
)


def manager() -> Manager | None:
    """This system's own, unless only another is installed. Debian also packages dnf and pacman."""
    own = [each for system in _systems() for each in _MANAGERS if system in each.systems]
    installed = (each for each in (*own, *_MANAGERS) if shutil.which(each.program))
    return next(installed, own[0] if own else None)


def _systems() -> list[str]:
    """What this system is, and then what it is like."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return [platform.system().lower()]
    return [release["ID"], *release.get("ID_LIKE", "").split()]
