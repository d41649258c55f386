"""Runs a script in a lab."""

import os
import re
import signal
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg
from psycopg import pq

from pgspec.generate import steps as s
from pgspec.generate.faults import steps as f
from pgspec.generate.faults.play import Faults
from pgspec.generate.system import steps as y
from pgspec.generate.system.play import System
from pgspec.server import Lab, Misbehaved, Node, Settings
from pgspec.server.node import PATIENCE_SECONDS, Connection, NotRunning
from pgspec.toolchain import process, unprivileged


@dataclass(frozen=True)
class WrongAnswer:
    """An `Expect` that was not met, and the `Check` that it is in."""

    check: s.Check | None
    claim: str
    message: str
    node: str = ""


class Player:
    """If a step raises, it is `step`, `check` is the one that it was in, and `note` the last."""

    def __init__(
        self, lab: Lab, tracing: bool, on_note: Callable[[s.Note], None] = lambda _note: None
    ) -> None:
        self.wrong: list[WrongAnswer] = []
        self.owners: dict[str, int] = {}
        self.missed: dict[int, set[int]] = {}
        self.check: s.Check | None = None
        self.step: s.Step | None = None
        self.note = ""
        self.faults = Faults(lab, self._has_ended)
        self._lab = lab
        self._tracing = tracing
        self._on_note = on_note
        self._texts: dict[s.Var, str] = {}
        self._files: dict[s.Var, bytes | None] = {}
        self._sessions: dict[str, tuple[Node, Connection]] = {}
        self._series: dict[str, tuple[Future[str], socket.socket]] = {}
        self._system = System(lab, self._text, self._texts.__setitem__)

    def run(self, script: s.Script) -> None:
        """Take every step. Wrong answers are noted, as the other cases of a batch can go on."""
        try:
            self._take_all(script.steps)
        finally:
            self.faults.close()
            self._system.close()
            for session in list(self._sessions):
                self._close(session)

    def _take_all(self, steps: Iterable[s.Step]) -> None:
        for step in steps:
            if not isinstance(step, s.Check | s.Note) and not self._only_asks(step):
                self._stop_asking()
            self.step = step
            self._take(step)

    def _only_asks(self, step: s.Step) -> bool:
        """Checks that follow each other share a session: connecting costs more than most."""
        plain = isinstance(step, s.Remember) or (isinstance(step, s.Expect) and not step.setup)
        return plain and self.check is not None

    def _stop_asking(self) -> None:
        for node in self._lab.nodes:
            self._close(_asker(node))

    def _close(self, session: str) -> None:
        if session in self._series:
            sending, line = self._series.pop(session)
            with line, suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            sending.exception()
        if opened := self._sessions.pop(session, None):
            opened[1].close()

    def _take(self, step: s.Step) -> None:
        nodes = self._lab.nodes
        match step:
            case s.Note():
                self.note = step.text
                self._on_note(step)
            case s.Init():
                self._init(step)
            case s.Backup():
                self._backup(step)
            case s.Configure():
                nodes[step.node].configure(self._settings(step.settings))
            case s.Impose():
                self._impose(step)
            case s.Start():
                quiet = ["-c", "protocol_trace="] if self._tracing and not step.traced else []
                nodes[step.node].foresee += [_panics] * step.damaged
                nodes[step.node].start(*quiet, wait=step.wait)
            case s.Stop():
                nodes[step.node].stop(step.mode)
            case s.AwaitExit():
                nodes[step.node].await_exit()
            case s.Reload():
                os.kill(nodes[step.node].pid, signal.SIGHUP)
            case s.Promote():
                nodes[step.node].promote()
            case s.Signal():
                self._signal(step)
            case s.Sql():
                self._answer(step.node, step.statements, step.session)
            case s.Remember():
                name = step.session or (_asker(step.node) if self._only_asks(step) else None)
                self._texts[step.variable] = self._answer(step.node, [step.query], name)
            case s.Expect():
                self._expect(step)
            case s.Launch() if step.then:
                self._launch_series(step)
            case s.Launch():
                with self._session(step.node, step.session) as session:
                    session.pgconn.send_query(self._text(step.statement).encode())
                    while session.pgconn.flush():
                        pass
            case s.Join():
                self._join(step)
            case s.Close():
                self._close(step.session)
            case s.WaitUntil():
                nodes[step.node].wait_until(self._text(step.query), seconds=step.seconds)
            case s.WaitForLog(name, text, times):
                nodes[name].wait_for_log(text, times)
            case s.CatchUp():
                nodes[step.node].catch_up(nodes[step.primary])
            case s.WriteFile():
                self._write(step.node, step.path, self._text(step.content).encode())
            case s.SaveFile():
                path = self._path(step.node, step.path)
                self._files[step.variable] = path.read_bytes() if path.exists() else None
            case s.RestoreFile():
                self._write(step.node, step.path, self._files[step.saved] if step.saved else None)
            case s.ResizeFile():
                os.truncate(self._path(step.node, step.path), step.size)
            case s.Identify():
                if self._tracing:
                    for row in self._answer(step.node, [step.query]).splitlines():
                        number, _, name = row.partition("|")
                        self.owners[name] = int(number)
            case s.Missed():
                self.missed.setdefault(step.case, set()).update(step.moves)
            case s.When():
                if self._answer(step.node, [step.query], step.session) == "t":
                    self._take_all(step.steps)
            case s.Check():
                outer, self.check = self.check, step
                self._take_all(step.steps)
                self.check = outer
            case s.Let():
                self._texts[step.variable] = self._text(step.value)
            case s.If():
                met = self._texts[step.value] == step.equals
                self._take_all(step.steps if met else step.otherwise)
            case s.Attempt():
                self._attempt(step)
            case y.ExpectNotLogged():
                entry = rf"(?:{step.pattern}).*(\n.*CONTEXT:.*)?"
                if found := re.search(entry, nodes[step.node].log()):
                    said = f"{step.node} logged: {found[0][:600]}"
                    self._note_wrong(WrongAnswer(self.check, step.claim, said, step.node))
            case f.AwaitTrap():
                self._texts[step.variable] = self.faults.take(step)
            case f.Intercept() | f.PowerCut() | f.Trap() | f.Release() | f.Revive():
                self.faults.take(step)
            case _:
                self._system.take(step)

    def _launch_series(self, step: s.Launch) -> None:
        statements = [step.statement, *step.then]
        with self._session(step.node, step.session) as session:
            line = socket.socket(fileno=os.dup(session.fileno()))
        pool = ThreadPoolExecutor(1)
        sending = pool.submit(self._answer, step.node, statements, step.session)
        self._series[step.session] = sending, line
        pool.shutdown(wait=False)

    def _attempt(self, step: s.Attempt) -> None:
        outer, worked = self.check, "t"
        deadline = time.monotonic() + (self._lab.programs.patience or PATIENCE_SECONDS)
        try:
            self._take_all(step.steps)
        except (psycopg.Error, Misbehaved, process.Failed, NotRunning) as error:
            process.require_not_stopping()
            said = f"{getattr(error, 'sqlstate', None) or ''} {error}".strip()
            if _is_hang(error, deadline) or not re.search(step.excuse, said, re.DOTALL):
                raise
            self.check, worked = outer, "f"
            for session in s.sessions(step.steps):
                self._close(session)
        self._stop_asking()
        if step.variable:
            self._texts[step.variable] = worked

    def _has_ended(self, session: str) -> bool:
        if session in self._series:
            return self._series[session][0].done()
        with suppress(KeyError, psycopg.OperationalError):
            line = self._sessions[session][1].pgconn
            line.consume_input()
            return not line.is_busy()
        return True

    def _text(self, text: s.Text) -> str:
        return "".join(
            part if isinstance(part, str) else self._texts[part] for part in s.parts(text)
        )

    def _settings(self, settings: s.Settings) -> Settings:
        return {k: v if isinstance(v, int) else self._text(v) for k, v in settings.items()}

    def _init(self, step: s.Init) -> None:
        options = []
        if step.checksums != checksums_by_default(self._lab):
            options.append("--data-checksums" if step.checksums else "--no-data-checksums")
        options += [f"--wal-segsize={step.segment_megabytes}"] if step.segment_megabytes else []
        settings = self._settings({**s.BASELINE, **step.settings})
        node = self._lab.initdb(step.node, settings, *options, schema=step.schema)
        if step.archives:
            folder = self._lab.mkdir(f"{step.node}.archive")
            node.configure({"archive_mode": True, "archive_command": f'cp "%p" "{folder}/%f"'})

    def _impose(self, step: s.Impose) -> None:
        node = self._lab.nodes[step.node]
        for name, value in step.settings.items():
            with suppress(process.Failed):
                if "." not in name:  # an extension's setting is unknown until it is loaded
                    self._lab.programs.run("postgres", "-D", node.datadir, "-C", name)
                with node.path("postgresql.auto.conf").open("a", encoding="utf-8") as file:
                    print(f"{name} = {s.conf_value(value)}", file=file)

    def _backup(self, step: s.Backup) -> None:
        original = self._lab.nodes[step.original]
        if step.files:
            node = self._lab.copy(step.node, original)
        else:
            node = self._lab.basebackup(step.node, original, follow=False)
        if step.streams:
            node.follow(original)
        if step.restores:
            folder = self._lab.folder / f"{step.original}.archive"
            node.configure({"restore_command": f'cp "{folder}/%f" "%p"'})
            node.write("standby.signal" if step.standby else "recovery.signal")

    def _signal(self, step: s.Signal) -> None:
        pid = self._texts[step.pid]
        for child in psutil.Process(self._lab.nodes[step.node].pid).children():
            with suppress(psutil.NoSuchProcess):
                if str(child.pid) == pid:
                    child.send_signal(signal.Signals[f"SIG{step.signal}"])
                    return
        raise NotRunning(f"{step.node} has no process {pid!r} to send SIG{step.signal} to")

    @contextmanager
    def _session(self, node: str, name: str | None) -> Iterator[Connection]:
        server = self._lab.nodes[node]
        if name is None:
            with server.connect() as session:
                yield session
        else:
            if name not in self._sessions:
                self._sessions[name] = server, server.connect()
            yield self._sessions[name][1]

    def _answer(self, node: str, statements: Sequence[s.Text], name: str | None = None) -> str:
        """What psql would print for the last statement."""
        result = None
        with self._session(node, name) as session:
            for statement in statements:
                result = session.execute(self._text(statement).encode()).pgresult
        if result is None:
            return ""
        rows = (
            b"|".join(result.get_value(row, column) or b"" for column in range(result.nfields))
            for row in range(result.ntuples)
        )
        return b"\n".join(rows).decode(errors="replace")

    def _expect(self, step: s.Expect) -> None:
        session = step.session or (_asker(step.node) if self._only_asks(step) else None)
        answer = self._answer(step.node, [*step.setup, step.query], session)
        wanted = self._text(step.wanted)
        if answer != wanted:
            query = " ".join(self._text(step.query).split())
            said = f"{step.node} answered {answer!r}, not {wanted!r}, to: {query}"
            self._note_wrong(
                WrongAnswer(self.check, step.claim, f"{said} (to see that {step.claim})", step.node)
            )

    def _note_wrong(self, answer: WrongAnswer) -> None:
        """Once a run is called off, its servers are being stopped."""
        if not self._lab.called_off.is_set():
            self.wrong.append(answer)

    def _join(self, step: s.Join) -> None:
        if step.session not in self._sessions:
            raise Misbehaved(f"the session {step.session} has lost its connection", "died")
        if step.session in self._series:
            sending, line = self._series.pop(step.session)
            with line, suppress(*[psycopg.Error] * step.may_fail):
                sending.result()
            return
        node, session = self._sessions[step.session]

        def answered() -> bool:
            session.pgconn.consume_input()
            return not session.pgconn.is_busy()

        errors = []
        while True:
            node.wait_for(answered, f"the session {step.session}")
            if (result := session.pgconn.get_result()) is None:
                break
            if result.status == pq.ExecStatus.FATAL_ERROR:
                errors.append(psycopg.errors.error_from_result(result))
        if errors and not step.may_fail:
            raise errors[0]

    def _path(self, node: str, relative: s.Text) -> Path:
        return self._lab.nodes[node].path(self._text(relative))

    def _write(self, node: str, relative: s.Text, content: bytes | None) -> None:
        path = self._path(node, relative)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content)
            unprivileged.give(path)


def checksums_by_default(lab: Lab) -> bool:
    """The option that turns them off came with that default."""
    return lab.has.initdb_option("--no-data-checksums")


def _is_hang(error: Exception, deadline: float) -> bool:
    """A statement may also have set itself a shorter limit."""
    if isinstance(error, Misbehaved):
        return error.how == "hung"
    return isinstance(error, psycopg.errors.QueryCanceled) and time.monotonic() >= deadline


def _panics(log: str) -> set[str]:
    return set(re.findall(r"^.*(?:PANIC:  |was terminated by signal 6:).*", log, re.MULTILINE))


def _asker(node: str) -> str:
    return f"checks on {node}"


def complaint(wrong: Sequence[WrongAnswer]) -> Misbehaved:
    """One error for all of a run's wrong answers."""
    more = f" ({len(wrong) - 1} more answers were wrong)" if len(wrong) > 1 else ""
    return Misbehaved(wrong[0].message + more)
