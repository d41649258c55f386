"""Incremental builds and coverage, with the real meson and compiler on a tiny server."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from pgspec.errors import BadInput
from pgspec.review import changes, unchecked
from pgspec.review.coverage import Meter
from pgspec.toolchain import build, incremental, system, unprivileged
from pgspec.toolchain.overlay import Tree

WORK = "src/backend/work.c"
FILES = {
    "meson.build": """project('postgresql', 'c', version: '18.6')
lib = static_library('postgres_lib', 'src/backend/main/main.c', 'src/backend/work.c')
program = executable('postgres', link_whole: lib, install: true)
custom_target(output: 'builder', command: ['id', '-u'], capture: true, install: true,
  install_dir: 'bin')
alias_target('testprep', program)
run_target('install-test-files', command: ['true'])
""",
    "miscadmin.h": "#include <stdint.h>\n#include <unistd.h>\n#define IsPostmasterEnvironment 1\n",
    "src/backend/main/main.c": "int work(int);\nint main(int n, char **v) { return work(n); }\n",
    WORK: "int\nwork(int n)\n{\n\treturn 7;\n}\n",
}
PATCHED = """#include <signal.h>
#define USED 1
#define UNUSED 2

static int
idle(void)
{
	return UNUSED;
}

int
work(int n)
{
	int			sum = 0;

	if (n > 100)
		sum = idle();
	sum += USED;
#ifdef ABSENT
	sum++;
#endif
	raise(SIGKILL);
	if (sum)
		sum--;
	return sum;
}
"""
SITE = incremental.Site("tiny", (), ())


@pytest.fixture(scope="module")
def tree():
    """Not in tmp_path, which is closed to the unprivileged user."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        top = Path(folder)
        top.chmod(0o755)
        patch.setenv("PGSPEC_CACHE", str(top / "the cache"))
        patch.setattr(system, "FOR_BUILDING", (system.COMPILER,))
        for name, text in FILES.items():
            (top / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
            (top / "tree" / name).write_text(text)
        yield Tree.of(top / "tree")


def status(install):
    return subprocess.run([install.bindir / "postgres"], **unprivileged.run_as()).returncode


def test_only_what_changed_is_rebuilt_and_never_by_root(tree):
    extra = {
        "meson.build": FILES["meson.build"] + "install_data('x', install_dir: 'bin')\n",
        "x": "",
    }
    with incremental.built(SITE, tree.changed(extra), "first") as install:
        assert status(install) == 7
        assert (install.bindir / "x").exists()
        builder = int((install.bindir / "builder").read_text())
        assert builder == unprivileged.run_as().get("user", os.geteuid()) != 0
        (main,) = install.builddir.rglob("*main.c.o")
        compiled = main.stat().st_mtime_ns

    broken = tree.changed({WORK: FILES[WORK].replace("7", "seven")})
    with pytest.raises(BadInput, match=r"work\.c:4:\d+: error: .*seven"):
        incremental.built(SITE, broken, "broken").__enter__()

    (install.source / "miscadmin.h").write_text("what a killed run left")
    with incremental.built(SITE, tree.changed({WORK: FILES[WORK].replace("7", "8")}), "next"):
        assert status(install) == 8
        assert main.stat().st_mtime_ns == compiled
        assert not (install.bindir / "x").exists()
        assert (install.source / "miscadmin.h").read_text() == FILES["miscadmin.h"]


def test_what_an_interrupted_meson_has_left_is_not_the_next_patchs_fault(tree, monkeypatch):
    with incremental.built(SITE, tree, "whole") as install:
        pass

    def interrupted(_builder):
        for name in ("build.dat", "install.dat"):
            os.truncate(install.builddir / "meson-private" / name, 10)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(build.Builder, "make", interrupted)
        incremental.built(SITE, tree, "interrupted").__enter__()
    with incremental.built(SITE, tree, "next"):
        assert status(install) == 7


def test_coverage_outlasts_a_killed_server(tree):
    after = tree.changed({WORK: PATCHED})
    merged = tree.changed({WORK: PATCHED.replace("{\n", "{\n/* a trace point */\n")})
    meter = Meter.create([WORK], SITE)
    with incremental.built(SITE, meter.instrumented(merged), "measured") as install:
        assert status(install) == -signal.SIGKILL
        reached = meter.read(install.bindir / "postgres", merged, [])
    changed = changes.between(tree, after)
    tally = unchecked.tally(changed, changed, after, merged, reached)
    assert {(code.function, code.why): code.lines for code in tally.unchecked} == {
        ("UNUSED", "no code that uses it was seen to run"): [(3, 3)],
        ("idle", "no scenario reached it"): [(5, 6), (8, 8)],
        ("work", "no scenario reached it"): [(17, 17), (24, 25)],
        ("work", "it has no code of its own in this build"): [(20, 20)],
    }
    assert 0 < tally.reached < tally.changed
