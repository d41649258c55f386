"""Traps and marks, on a tiny program that passes for a measured server."""

import errno
import os
import signal
import subprocess
from dataclasses import replace
from itertools import product

import psutil
import pytest
from waiting import eventually

from pgspec.build import buildtools, marks, measured, places
from pgspec.build.blocks import Blocks
from pgspec.build.full import Install
from pgspec.errors import BadInput
from pgspec.generate import perl
from pgspec.generate import steps as s
from pgspec.generate.faults import hooks
from pgspec.generate.faults.steps import Trap
from pgspec.server.traps import table
from pgspec.server.traps.sites import Call, Line
from pgspec.server.traps.table import Order
from pgspec.source.overlay import Tree
from pgspec.toolchain import unprivileged

WORK = "src/backend/work.c"
LINES = """\
#include <stdlib.h>
void step(const char *call, const char *file);

void
work(int rounds)
{
	step("mkdir", "base/a");
	/* a comment */
	step("mkdir", "base/b");
	for (int i = 0; i < rounds; i++)
		step("sync", "base/f");
	if (rounds > 100)
		step("mkdir", "base/never");
	else if (rounds == 1)
		step("mkdir", "base/one");
	switch (rounds)
	{
		case 2:
			step("mkdir", "base/two");
	}
}
"""
COMMENT, SECOND, LOOPED, NEVER, ELSE_IF, CASE, END = 8, 9, 11, 13, 14, 19, 21

# A "checkpointer" makes each call on the file that follows it, and prints its error or its count.
MAIN = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#define ON(name) !strcmp(call, name)
bool IsPostmasterEnvironment, protocol_trace_own_io;
int MyBackendType, PostPortNumber;
const char *GetBackendTypeDesc(int type) { return type ? "checkpointer" : "archiver"; }
void work(int rounds);

void step(const char *call, const char *file) {
    int fd = openat(AT_FDCWD, file, O_RDWR);
    char bytes[8] = "12345678";
    struct iovec two[] = {{bytes, 4}, {bytes, 4}};
    long n = ON("open") ? -(open(file, O_RDONLY) < 0)
        : ON("create") ? -(fopen(file, "a") == NULL)
        : ON("read") ? pread(fd, bytes, 8, 0)
        : ON("write") ? write(fd, bytes, 8)
        : ON("writev") ? pwritev(fd, two, 2, 0)
        : ON("sync") ? fsync(fd)
        : ON("rename") ? rename("base/f", file)
        : ON("unlink") ? unlink(file)
        : ON("truncate") ? ftruncate(fd, 1)
        : ON("extend") ? -!!(errno = posix_fallocate(fd, 0, 9))
        : ON("mkdir") ? mkdir(file, 0700)
        : ON("rmdir") ? rmdir(file)
        : ON("trace") ? (protocol_trace_own_io = !protocol_trace_own_io)
        : -(malloc(8) == NULL);
    printf("%ld\n", n < 0 ? -errno : n);
}

int main(int count, char **words) {
    int status, alive[2];
    setbuf(stdout, NULL);
    IsPostmasterEnvironment = chdir(getenv("PGSPEC_TRAPS_DATA")) == 0 && pipe(alive) == 0;
    if (fork() == 0)
        return close(alive[1]), read(alive[0], &status, 1), puts("orphaned") < 0;
    if ((MyBackendType = 1) && fork() == 0) {
        for (int i = 1; i < count; i += 2)
            strcmp(words[i], "work") ? step(words[i], words[i + 1]) : work(atoi(words[i + 1]));
        return 0;
    }
    wait(&status);
    return status;
}
"""
FILES = {
    "wal": "pg_wal/000000010000000000000001",
    "relations": "base/f",
    "control": "global/pg_control",
    "slru": "pg_xact/0000",
    "state": "pg_replslot/slot/state",
    "temporary": "base/pgsql_tmp/pgsql_tmp1.0",
}
SPARED = ["log/today", "postmaster.pid", "pg_hba.conf", "pg_protocol_trace/1", "../trace/base"]
CALLS = {
    **dict.fromkeys(["open", "create", "read", "write", "sync", "unlink"], "base/f"),
    **dict.fromkeys(["truncate", "extend", "allocate"], "base/f"),
    "rename": "base/new",
    "mkdir": "base/new",
    "rmdir": "base/empty",
}


def compiled(top, text, measure):
    install = Install.at(top)
    for folder in (install.bindir, install.builddir, (install.source / WORK).parent):
        folder.mkdir(parents=True, exist_ok=True)
    (install.source / WORK).write_text(text)
    (install.source / "miscadmin.h").touch()
    (install.source / "main.c").write_text(MAIN + (marks.runtime(top) if measure else ""))
    flags = ["-g", measured.Meter.create([]).flag] if measure else ["-O2"]
    program = install.bindir / "postgres"
    for command in (
        [*flags, "-Wall", "-Werror", "-c", f"../source/{WORK}"],
        ["-w", "-rdynamic", "../source/main.c", "work.o", "-ldl", "-o", program],
    ):
        subprocess.run([*buildtools.compiler(), *command], cwd=install.builddir, check=True)
    return install


@pytest.fixture(scope="module")
def install():
    """Not in tmp_path, which is closed to the unprivileged user."""
    with unprivileged.scratch_dir() as top, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGSPEC_CACHE", str(top / "cache"))
        yield compiled(top, LINES, measure=True)


class Server:
    def __init__(self, install, folder):
        self.install, self.folder, self.data = install, folder, folder / "data"
        for name in [*FILES.values(), *SPARED]:
            (self.data / name).parent.mkdir(parents=True, exist_ok=True)
            (self.data / name).write_text("abcdefgh")
        (self.data / "base/empty").mkdir()
        self.table = table.Table(folder / "traps", self.data)

    def arm(self, site, action, **more):
        order = Order(site, action, **more)
        if isinstance(site, Line):
            entries = Blocks.of(self.install.bindir).entries(site.file, site.line)
            order = replace(order, entries=entries)
        return self.table.arm(order)

    def launch(self, *words):
        env = self.table.variables | marks.variables(self.folder)
        env["LD_PRELOAD"] = str(table.library(self.folder))
        command = [self.install.bindir / "postgres", *map(str, words)]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def ended(self, child):
        """What the calls gave, and what died by SIGKILL."""
        words = child.communicate(timeout=60)[0].split()
        died = {0: None, signal.SIGKILL: "process", -signal.SIGKILL: "server"}[child.returncode]
        assert ("orphaned" in words) == (died != "server")
        return [int(word) for word in words if word != "orphaned"], died

    def run(self, *words):
        return self.ended(self.launch(*words))

    def made(self):
        found = {path.name for path in (self.data / "base").iterdir()}
        return found - {"f", "empty", "pgsql_tmp"}


@pytest.fixture
def server(install, tmp_path):
    server = Server(install, tmp_path)
    yield server
    server.table.close()


@pytest.mark.parametrize("family", CALLS)
def test_a_call_fails_only_for_a_trap_of_its_own_family(server, family):
    others = [server.arm(Call(other), "EIO") for other in CALLS if other != family]
    trap = server.arm(Call(family), "ENOMEM")
    (failed, worked), _ = server.run(*[family, CALLS[family]] * 2)
    assert (failed, worked >= 0) == (-errno.ENOMEM, True)
    assert [server.table.outcome(other).passes for other in others] == [0] * len(others)
    outcome = server.table.outcome(trap)
    assert (outcome.springs, outcome.process) == (1, "checkpointer")
    assert outcome.files == ("" if family == "allocate" else "relations")


@pytest.mark.parametrize(("kind", "call"), list(product(FILES, ["open", "sync"])))
def test_a_trap_keeps_to_its_files(server, kind, call):
    server.arm(Call(call, kind), "ENOSPC", times=9)
    results, _ = server.run(*(word for file in FILES.values() for word in (call, file)))
    assert results == [-errno.ENOSPC * (each == kind) for each in FILES]


def test_tables_are_the_relations_that_initdb_did_not_make(server):
    server.arm(Call("create", "tables"), "EIO", times=9)
    (server.data / "base/5").mkdir()
    (server.data / "base/5").chmod(0o777)
    files = ["base/5/16384", "base/5/16384_vm", "base/5/1259", "base/20000", "pg_xact/20000"]
    results, _ = server.run(*(word for file in files for word in ("create", file)))
    assert results == [-errno.EIO] * 2 + [0] * 3


def test_no_trap_touches_logs_settings_or_traces(server):
    server.arm(Call("any"), "EIO", times=99)
    files = [*SPARED, server.data / "base/f"]
    results, _ = server.run(*(w for file in files for w in ("open", file, "sync", file)))
    assert results == [0, 0] * len(SPARED) + [-errno.EIO] * 2


def test_no_trap_touches_what_a_trace_point_reads(server):
    server.arm(Call("read"), "EIO", times=99)
    results, _ = server.run(*["trace", "base/f", "read", "base/f"] * 2)
    assert results == [1, 8, 0, -errno.EIO]


def test_passes_are_counted_over_restarts_and_only_for_the_named_process(server):
    server.arm(Call("sync"), "kill", process="postmaster")
    server.table.disarm(server.arm(Call("sync"), "halt"))
    server.arm(Call("sync"), "EMFILE", nth=3, times=2, process="checkpointer")
    assert server.run(*["sync", "base/f"] * 3) == ([0, 0, -errno.EMFILE], None)
    assert server.run(*["sync", "base/f"] * 2) == ([-errno.EMFILE, 0], None)


@pytest.mark.parametrize("call", ["read", "write", "writev"])
def test_a_short_call_moves_half(server, call):
    server.arm(Call("any"), "short")
    assert server.run("sync", "base/f", call, "base/f") == ([0, 4], None)
    assert (server.data / "base/f").read_text() == ("abcd" if call == "read" else "1234") + "efgh"


ENDS = {"EIO": ([-errno.EIO], None), "kill": ([], "process"), "halt": ([], "server")}


@pytest.mark.parametrize(("action", "after"), list(product(ENDS, [False, True])))
def test_a_call_has_had_its_effect_only_for_a_trap_after_it(server, action, after):
    server.arm(Call("mkdir", after=after), action)
    assert server.run("mkdir", "base/new") == ENDS[action]
    assert server.made() == ({"new"} if after else set())


@pytest.mark.parametrize(("action", "line"), list(product(["kill", "halt"], [COMMENT, SECOND])))
def test_a_trap_at_a_line_springs_between_two_calls_of_one_block(server, action, line):
    blocks = Blocks.of(server.install.bindir)
    assert blocks.at(WORK, COMMENT - 1) == blocks.at(WORK, line)
    server.arm(Line(WORK, line), action)
    assert server.run("work", 0) == ([0], ENDS[action][1])
    assert server.made() == {"a"}


def test_a_line_counts_each_pass(server):
    server.arm(Line(WORK, LOOPED), "kill", nth=3)
    assert server.run("work", 5) == ([0] * 4, "process")


def test_a_failure_at_a_line_is_that_of_a_later_call(server):
    server.arm(Line(WORK, SECOND), "EIO")
    server.arm(Line(WORK, SECOND, Call("sync")), "ENOSPC", nth=2)
    results, _ = server.run("sync", "base/f", "work", 3)
    assert results == [0, 0, -errno.EIO, 0, -errno.ENOSPC, 0]


@pytest.mark.parametrize("action", ["EIO", "short", "hold", "kill", "halt"])
def test_a_trap_that_is_not_reached_does_nothing(server, action):
    sites = Line(WORK, NEVER), Call("write", "wal")
    traps = [server.arm(site, action) for site in sites]
    traps.append(server.arm(Line(WORK, SECOND), action, process="archiver"))
    assert server.run("work", 0, "write", "base/f") == ([0, 0, 8], None)
    assert [server.table.outcome(trap).springs for trap in traps] == [0, 0, 0]


@pytest.mark.parametrize("site", [Line(WORK, SECOND), Call("mkdir", after=True)])
def test_a_held_process_waits_until_it_is_released(server, site):
    trap = server.arm(site, "hold", seconds=600)
    child = server.launch("work", 0)
    eventually(lambda: server.table.outcome(trap).springs)
    held = psutil.Process(server.table.outcome(trap).pid)
    eventually(lambda: held.num_ctx_switches().voluntary > 10)
    assert server.made() == {"a"}
    late = server.arm(Call("sync"), "EIO")
    assert server.run("sync", "base/f") == ([-errno.EIO], None)
    server.table.disarm(trap)
    assert server.ended(child) == ([0, 0], None)
    assert (server.table.outcome(trap).expiries, server.table.outcome(late).springs) == (0, 1)


def test_a_hold_ends_by_itself(server):
    trap = server.arm(Call("sync"), "hold", seconds=0.01)
    assert server.run("sync", "base/f") == ([0], None)
    assert server.table.outcome(trap).expiries == 1


def test_a_hold_does_not_outlast_the_postmaster(server):
    trap = server.arm(Call("mkdir"), "hold", seconds=600)
    child = server.launch("mkdir", "base/new")
    eventually(lambda: server.table.outcome(trap).springs)
    child.kill()
    child.communicate(timeout=60)
    assert server.made() == {"new"}


@pytest.mark.parametrize(
    ("site", "action", "nth"),
    [
        (Call("sync"), "short", 1),
        (Call("allocate", after=True), "ENOMEM", 1),
        (Call("any"), "EIO", 0),
    ],
)
def test_a_trap_that_could_never_spring_is_refused(site, action, nth):
    with pytest.raises(BadInput):
        Order(site, action, nth)


def test_each_lab_has_its_own_marks_and_the_total_has_all(install, tmp_path):
    total, blocks, lines = install.source.parent, Blocks.of(install.bindir), {}
    marks.forget(total)
    for rounds in (0, 2):
        (folder := tmp_path / str(rounds)).mkdir()
        assert marks.read(folder) == set()
        server = Server(install, folder)
        server.run("work", rounds)
        server.table.close()
        lines[rounds] = blocks.lines(marks.read(folder))[WORK]
    assert lines[2] - lines[0] == {LOOPED, CASE}
    assert marks.read(total) == marks.read(tmp_path / "0") | marks.read(tmp_path / "2")
    assert set(blocks.executable[WORK]) - lines[2] == {NEVER, ELSE_IF + 1}
    assert [blocks.nearest(WORK, line) for line in (COMMENT, SECOND, 99)] == [SECOND, SECOND, END]
    assert (blocks.nearest("other.c", 1), blocks.at("other.c", 1)) == (None, set())


def test_a_line_is_found_in_another_version():
    old, new = "a\nb\nc\nd\ne\n", "new\na\nb\nother\ne\n"
    assert [places.moved(line, old, new) for line in range(1, 6)] == [2, 3, 4, 4, 5]


def test_a_line_counts_as_the_compiler_has_counted_it(tmp_path):
    added, probe = "#include <x.h>\nint added;\n#line 2\n", "\n#line 3\nprobe();\n#line 4"
    installs = [Install.at(tmp_path / name) for name in ("patched", "base")]
    for install, middle in zip(installs, ("new\nb\n", "b\nold\nolder\nc\n"), strict=True):
        install.source.mkdir(parents=True)
        (install.source / "a.c").write_text(f"a\n{added}{middle}end\n")
    assert places.corresponding("a.c", 3, *installs) == [2]
    assert places.as_numbered(f"a\n{added}b\n#endif{probe}\nc\n") == "a\nb\n#endif\nc\n"


def test_a_line_of_a_new_helper_is_found_in_its_callers():
    def function(name, *statements):
        return ["void", f"{name}(void)", "{", *(f"\t{each}();" for each in statements), "}"]

    others = function("other", *"abcdefghij")
    base = [*others, *function("work", "first", "lock", "save", "last", "end")]
    base += function("more", "begin", "save")
    patched = [*function("inner", "save", "fresh"), *function("outer", "lock", "inner"), *others]
    patched += function("work", "first", "outer", "last", "end", "first")
    patched += function("more", "begin", "inner")
    texts = ["\n".join([*lines, ""]) for lines in (patched, base)]

    def found(line):
        return [base[n - 1].strip("\t();") for n in places.counterparts(line + 1, *texts)]

    assert found(patched.index("\tsave();")) == ["save", "save"]
    assert found(patched.index("\tlock();")) == ["lock"]
    assert found(patched.index("\tfresh();")) == ["lock", "save"]
    assert found(patched.index("\tend();") + 1) == ["}"]


def test_a_test_is_a_patch_whose_hooks_spring_where_the_lines_do(install, tmp_path):
    lines = [5, COMMENT, LOOPED, NEVER, ELSE_IF, CASE, END]
    traps = [Trap("t", "node", Line(WORK, line), "kill") for line in lines]
    top = install.source.with_name("stock")
    (source := top / "source" / WORK).parent.mkdir(parents=True)
    source.write_text("/* Every line has moved. */\n" + LINES)
    text = perl.tap_test(s.Script(traps, "node", []), ["Hooks."])
    text = hooks.with_patch(text, install, Tree.of(top / "source"))
    subprocess.run(["patch", "-p1"], input=os.fsencode(text), cwd=top / "source", check=True)
    stock = compiled(top, source.read_text(), measure=False)
    assert Blocks.of(stock.bindir).executable == {}

    ends = {}
    for line, build in product(lines, (install, stock)):
        (folder := tmp_path / f"{line}-{build is stock}").mkdir()
        server = Server(build, folder)
        server.arm(Line(WORK, line), "kill")
        ends.setdefault(line, []).append(server.run("work", 2))
        server.table.close()
    assert all(with_blocks == with_hooks for with_blocks, with_hooks in ends.values())
    assert [len(ends[line][0][0]) for line in lines] == [0, 1, 2, 5, 4, 4, 5]
