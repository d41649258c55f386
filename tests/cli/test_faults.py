"""Signals, full disks and simultaneous runs. tests/toolchain has the damaged downloads."""

import errno
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pgspec import files, owned
from pgspec.build import full
from pgspec.toolchain import cache

STOPS = pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)], ids=["Ctrl-C", "SIGKILL"]
)
BUILD = ("path", "bin", "--flavour", "stock")

STALLED_SCENARIO = '''"""Never ends."""
TRACED = "it"
EXPECT = [{"event": "Start"}]

def run(lab):
    node = lab.initdb("it").start()
    open(__file__ + ".folder", "w").write(str(lab.folder))
    node.sql("select pg_sleep(100000)")
'''


@STOPS
def test_no_jvm_or_folder_outlives_a_check(project, number, code):
    endless = "holds = { endless = 1 }"
    project.variants(one=endless, two=endless, three=endless)
    run = project.start("check", "--jobs", 2)
    run.until(lambda: len(list(project.tmp.glob("*/states"))) == 2, "two TLCs explore")
    run.stop(number)
    assert (run.code, run.out) == (code, "")
    assert not list(project.tmp.iterdir())


@pytest.mark.server
@STOPS
def test_no_server_or_folder_outlives_conformance(project, number, code):
    project.variants(
        it='holds = { tiny = 9 }\n[trace]\nmodule = "Grid"\nproperties = []\nevents = {}'
    )
    manifest = project.root / "specs/Grid/manifest.toml"
    # The server takes only the names of the protocols that it can trace.
    renamed = manifest.read_text().replace('name = "Grid"', 'name = "RelSizeCache"')
    manifest.write_text(renamed)
    manifest.parent.rename(manifest.parent.with_name("RelSizeCache"))
    scenarios = project.root / "conformance/scenarios/RelSizeCache"
    scenarios.mkdir(parents=True)
    (scenarios.parent / "__init__.py").touch()
    for name in ("one", "two"):
        (scenarios / f"{name}.py").write_text(STALLED_SCENARIO)
    earlier = project.cwd / "out/own/RelSizeCache/one.ndjson"
    earlier.parent.mkdir(parents=True)
    owned.write(earlier, "an earlier trace", "trace")
    options = ("--bindir", full.install("base").bindir, "--jobs", 2, "--out", "out")
    run = project.start("conformance", *options, PGSPEC_CACHE=cache.root())

    def labs():
        return [Path(name) for path in scenarios.glob("*.folder") if (name := path.read_text())]

    run.until(lambda: len(labs()) == 2, "two servers run")
    assert run.family("postgres")
    run.stop(number)
    assert run.code == code
    assert not any(folder.exists() for folder in labs())
    assert earlier.read_text() == "an earlier trace"


def test_ctrl_c_ends_a_jvm_that_does_not_answer(project):
    project.variants(it="holds = { endless = 1 }")
    run = project.start("check")
    (java,) = run.until(lambda: run.family("java"), "TLC starts")
    java.suspend()
    run.stop(signal.SIGINT)
    assert run.code == 3


def start_stalled_build(project):
    project.fake_source()
    (project.folder / "hold").touch()
    run = project.start(*BUILD)
    run.until((project.folder / "hold.reached").exists, "the build is under way")
    return run


def test_a_run_that_waits_for_a_killed_build_redoes_it(project):
    first = start_stalled_build(project)
    second = project.start(*BUILD)
    second.until(lambda: "Waiting for another job" in second.err, "it waits")
    second.process.send_signal(signal.SIGSTOP)
    first.stop(signal.SIGKILL)
    (project.folder / "hold").unlink()
    assert list(project.cache.glob("builds/*/build"))
    assert not list(project.cache.glob("builds/*/complete"))
    second.process.send_signal(signal.SIGCONT)
    assert (second.code, "Building" in second.err) == (0, True), second.err
    assert Path(second.out.strip(), "postgres").read_text() == "stock\n"


def test_clean_spares_a_build_under_way_which_ctrl_c_then_removes(project):
    run = start_stalled_build(project)
    parts = project.run("clean", "--all", "--json").json["parts"]
    assert {part["state"] for part in parts if part["name"].startswith("builds/")} == {"in use"}
    assert list(project.cache.glob("builds/*/build"))
    run.stop(signal.SIGINT)
    assert run.code == 3
    assert not list(project.cache.glob("builds/*"))


def test_two_deep_runs_at_once_do_the_work_once(project):
    project.variants(it="holds = { small = 100 }")
    runs = [project.start("check", "--deep", "--jobs", 1) for _ in range(2)]
    assert [run.code for run in runs] == [0, 0]
    assert sorted("Reusing" in run.err for run in runs) == [False, True]


@pytest.fixture
def small_disk(project):
    """Puts the cache on a disk of 2MB. Returns it, and a function that fills it."""
    project.cache.mkdir()
    root = project.enter_namespace("--mount", 'mount -t tmpfs -o size=2m x "$1"', project.cache)
    disk = root / project.cache.relative_to("/")

    def fill():
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(3 << 20))
        return disk / "filler"

    return disk, fill


def test_a_full_disk_loses_no_result_and_leaves_no_entry(project, small_disk):
    disk, fill = small_disk
    project.fake_source()
    project.variants(done="holds = { small = 100 }", later="holds = { medium = 2500 }")
    assert project.run("check", "Grid", "--deep", "--variant", "done", "--jobs", 1).code == 0
    filler = fill()

    check = project.run("check", "--deep", "--jobs", 1, "--json")
    done, later = check.json["models"]
    assert (check.code, done["verdict"], "Reusing" in check.err) == (3, "holds", True)
    assert "No space left" in later["problem"]
    source = project.run("path", "source", "--flavour", "stock")
    assert (source.code, source.out, "No space left" in source.err) == (3, "", True)
    assert not list(disk.glob("source/*"))

    filler.unlink()
    source = project.run("path", "source", "--flavour", "stock")
    assert source.code == 0
    assert [path.read_text() for path in disk.glob("source/tree-*/source/smgr.c")] == ["stock\n"]


def test_a_write_that_fails_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "a result"
    files.write(path, "earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            files.write(path, bytes(2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(path))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    files.write(link, "new")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_verdict_that_cannot_be_printed_is_none(project):
    command = [Path(sys.executable).with_name("pgspec"), "list"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, env=project.env, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"No space left" in done.stderr) == (3, True)
    assert b"Exception" not in done.stderr
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(command, env=project.env, stdout=full, stderr=full).returncode == 3
