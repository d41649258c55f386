"""One PostgreSQL server: its settings, its life cycle and connections to it."""

import math
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg
from psycopg.sql import quote

from pgspec.errors import NoVerdict
from pgspec.server import watchdog
from pgspec.server.abilities import Abilities, Skipped
from pgspec.server.postmaster import Postmaster
from pgspec.server.programs import How, Programs
from pgspec.server.programs import Misbehaved as Misbehaved
from pgspec.toolchain import process, unprivileged

Settings = Mapping[str, str | int | float | bool]
Connection = psycopg.Connection[tuple[Any, ...]]

PATIENCE_SECONDS = 180.0

_STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}
_POLL_SECONDS = 0.01
_STACK_FRAME = re.compile(r"^.*\) ?\[0x[0-9a-f]+\]\n", re.MULTILINE)


class NotRunning(NoVerdict):
    """A step needs a server that was never started, or that is known to have ended."""


class Node:
    """A data folder and, once started, its postmaster."""

    def __init__(
        self, name: str, programs: Programs, port: int, has: Abilities | None = None
    ) -> None:
        self.name = name
        self.port = port
        self.programs = programs
        self.has = has or Abilities(programs)
        self.datadir = programs.folder / name
        self.logfile = programs.folder / f"{name}.log"
        # Lines of the log that tell of a crash which the scenario has asked for.
        self.foreseen: set[str] = set()
        # Each finds more such lines in the log that it is given.
        self.foresee: list[Callable[[str], set[str]]] = []
        # Variables for every start.
        self.environment: dict[str, str] = {}
        self._postmaster: Postmaster | None = None
        self._latest: Postmaster | None = None
        self._faults = ""
        self._lock_file = self.datadir / "postmaster.pid"

    # Settings and files

    def path(self, name: str | Path) -> Path:
        """A file of the data folder. Neither its name nor a link may lead out of the lab."""
        path = (self.datadir / name).resolve()
        if not path.is_relative_to(self.programs.folder.resolve()):
            raise Misbehaved(f"the file {name} of {self.name} lies outside its lab: {path}")
        return path

    def configure(self, settings: Settings) -> None:
        """Set these from the next start or reload on."""
        with self.path("postgresql.conf").open("a", encoding="utf-8") as file:
            for name, value in settings.items():
                text = str(value).replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
                print(f"{name} = '{text}'", file=file)

    def write(self, name: str, text: str = "") -> None:
        """Write a file in the data folder."""
        self.path(name).write_text(text, encoding="utf-8")
        unprivileged.give(self.path(name))

    def follow(self, primary: "Node") -> None:
        """Make this node a streaming standby."""
        self.write("standby.signal")
        conninfo = f"host={self.programs.folder} port={primary.port} user=postgres"
        self.configure({"primary_conninfo": conninfo})

    def log(self) -> str:
        """All that the server has logged, over every start, and then any death of a postmaster."""
        path = self.path(self.logfile)
        log = path.read_text(errors="replace") if path.exists() else ""
        self._note_fault(log)
        return log + self._faults

    def unforeseen_log(self) -> str:
        """The same without the lines that are `foreseen`."""
        log = self.log()
        foreseen = self.foreseen.union(*(find(log) for find in self.foresee))
        return "\n".join(line for line in log.split("\n") if line not in foreseen)

    # Life cycle

    @property
    def running(self) -> bool:
        """Whether the node was started, and has been neither stopped nor killed by us."""
        return self._postmaster is not None

    def start(self, *options: str, env: dict[str, str] | None = None, wait: bool = True) -> "Node":
        """Start the server, and wait until it takes connections. `options` go to postgres."""
        if self.running:
            raise NoVerdict(f"{self.name} is running already")
        if self._latest and self._latest.fatal_signal():
            self.log()  # which notes that, before the next postmaster takes its place
        options += tuple(f"--{name}={value}" for name, value in self.programs.imposed.items())
        with self.path(self.logfile).open("ab") as log:
            self._postmaster = self._latest = Postmaster(
                [self.programs.bindir / "postgres", "-D", self.datadir, *options],
                log,
                **self.programs.confined(self.environment | (env or {})),
            )
        if wait:
            self.wait_until("select true")
        return self

    def stop(self, mode: str = "fast") -> None:
        """Shut down: "smart" and "fast" are clean, and "immediate" leaves crash recovery."""
        postmaster = self._alive()
        postmaster.send_signal(_STOP_SIGNALS[mode])
        try:
            status = postmaster.wait(self.patience)
        except subprocess.TimeoutExpired:
            raise self._misbehaved("does not shut down", "hung") from None
        self._postmaster = None
        if status != 0:
            raise self._misbehaved(f"shut down with status {status}")

    def await_exit(self) -> None:
        """Wait until the server has ended by itself, with any status."""
        if self._postmaster is not None:
            try:
                self._postmaster.wait(self.patience)
            except subprocess.TimeoutExpired:
                raise self._misbehaved("does not exit", "hung") from None
        self._postmaster = None

    def kill(self) -> None:
        """SIGKILL the postmaster and all of its children."""
        postmaster = self._alive()
        parent = psutil.Process(postmaster.pid)
        parent.suspend()  # or it could fork again, and report the first death as a crash
        children = parent.children(recursive=True)
        for member in (*children, parent):  # so that none sees the postmaster die
            with suppress(psutil.NoSuchProcess):
                member.kill()
        postmaster.wait()
        self._postmaster = None
        deadline = time.monotonic() + PATIENCE_SECONDS
        while any(map(_exists, children)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def kill_postmaster(self) -> None:
        """SIGKILL the postmaster alone, and wait until its children have left by themselves."""
        postmaster = self._alive()
        parent = psutil.Process(postmaster.pid)
        parent.suspend()
        children = parent.children(recursive=True)
        parent.kill()
        postmaster.wait()
        self._postmaster = None
        deadline = time.monotonic() + self.patience
        while (children := list(filter(_exists, children))) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for orphan in children:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()
        if children:
            raise self._misbehaved("has a process that outlives the postmaster", "hung")

    def send_signal(self, number: signal.Signals) -> None:
        """Signal the postmaster."""
        self._alive().send_signal(number)

    def kill_child(self, backend_type: str) -> None:
        """SIGKILL one process, such as "startup", and wait for the crash restart to finish."""
        restarts = self.log().count("reinitializing")
        psutil.Process(self.pid_of(backend_type)).kill()
        self.wait_for(lambda: self.log().count("reinitializing") > restarts, "a crash restart")
        self.wait_until("select true")

    def interrupt(self) -> None:
        """Begin an immediate shutdown, if the server runs. Any thread may call this."""
        if postmaster := self._postmaster:
            postmaster.send_signal(signal.SIGQUIT)

    def abandon(self) -> None:
        """Make sure that the server is gone, whatever state it is in."""
        if self._postmaster is not None and self._postmaster.poll() is None:
            self._await_notice(self._postmaster)
            self._postmaster.send_signal(signal.SIGQUIT)
            try:
                self._postmaster.wait(min(10, self.patience))
            except subprocess.TimeoutExpired:
                self.kill()
        self._postmaster = None

    def promote(self) -> None:
        """End recovery."""
        self.sql("select pg_promote(wait => false)")
        self.wait_until("select not pg_is_in_recovery()")

    @property
    def pid(self) -> int:
        """The postmaster's process id."""
        return self._alive().pid

    def pid_of(self, backend_type: str) -> int:
        """The id of the oldest process of this type, as pg_stat_activity names it."""
        # Ids wrap round, so the lowest may be that of the session which asks.
        query = """
            select pid from pg_stat_activity where backend_type = %s and pid <> pg_backend_pid()
            order by backend_start limit 1
        """
        if (pid := self.value(query, backend_type)) is None:
            raise self._misbehaved(f"has no {backend_type} process")
        return int(pid)

    # Clients

    def connect(self, database: str = "postgres") -> Connection:
        """A session in autocommit mode."""
        return watchdog.Session.connect(
            host=str(self.programs.folder),
            hostaddr="",
            port=self.port,
            user="postgres",
            dbname=database,
            options=f"-c statement_timeout={self.patience * 1000:.0f}",
            connect_timeout=math.ceil(self.patience),
            cursor_factory=watchdog.cursor(self.name, self.patience, self.programs.imposed),
            target_session_attrs="any",
            autocommit=True,
            prepare_threshold=None,
        )

    def sql(self, *statements: str, database: str = "postgres") -> list[tuple[Any, ...]]:
        """Run statements one by one in a new session, and return the rows of the last."""
        rows: list[tuple[Any, ...]] = []
        with self.connect(database) as session:
            for statement in statements:
                cursor = session.execute(statement.encode())
                rows = cursor.fetchall() if cursor.description else []
        return rows

    def value(self, query: str, *parameters: object, database: str = "postgres") -> Any:
        """The first column of a query's first row, or None."""
        with self.connect(database) as session:
            row = session.execute(query.encode(), parameters or None).fetchone()
        return row[0] if row else None

    def expect(self, query: str, wanted: object, database: str = "postgres") -> None:
        """Raise `Misbehaved` unless the query gives this value."""
        if (answer := self.value(query, database=database)) != wanted:
            raise Misbehaved(f"{self.name} answered {answer!r}, not {wanted!r}, to: {query}")

    @contextmanager
    def repeating(self, query: str, clients: int) -> Iterator[None]:
        """Have this many sessions run a query over and over while the block runs."""
        done = threading.Event()

        def client() -> None:
            with self.connect() as session:
                session.execute(query.encode())
                while not done.wait(_POLL_SECONDS / 10):
                    session.execute(query.encode())

        with ThreadPoolExecutor(clients) as pool:
            sessions = [pool.submit(client) for _ in range(clients)]
            try:
                yield
            finally:
                done.set()
            for finished in sessions:
                finished.result()

    def run(self, program: str, *arguments: str | Path) -> str:
        """Run a client program, such as pgbench, against this node."""
        return self.programs.run(program, *arguments, env={"PGPORT": str(self.port)})

    def attach(self, point: str, action: str = "wait") -> None:
        """Have every process "wait" or raise an "error" at an injection point."""
        self.require_point(point)
        self.sql(f"select injection_points_attach('{point}', '{action}')")

    def require_point(self, point: str) -> None:
        """Skip the scenario if the server lacks this injection point."""
        if not self.has.injection_point(point):
            raise Skipped(f"the server has no injection point {point}")

    # Waiting

    @property
    def patience(self) -> float:
        """After how many seconds of waiting the server counts as hung."""
        return self.programs.patience or PATIENCE_SECONDS

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        """Poll until the condition holds. Raises `Misbehaved` if the server dies or hangs."""
        deadline, pause = time.monotonic() + self.patience, _POLL_SECONDS / 8
        while not condition():
            self._alive()
            if time.monotonic() > deadline:
                raise self._misbehaved(f"kept us waiting {self.patience:.0f} s for {what}", "hung")
            time.sleep(pause := min(2 * pause, _POLL_SECONDS))

    def wait_until(self, query: str, *parameters: object, seconds: float | None = None) -> None:
        """Poll until the server takes connections and the query gives true, or for `seconds`."""
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        session: Connection | None = None

        def holds() -> object:
            nonlocal session
            if time.monotonic() > end:
                return True
            if session is None and self._is_starting():
                return False
            with suppress(psycopg.OperationalError):
                if session is None or session.closed:
                    session = self.connect()
                row = session.execute(query.encode(), parameters or None).fetchone()
                return row and row[0]
            return False

        shown = query % tuple(map(quote, parameters)) if parameters else query
        try:
            self.wait_for(holds, f"the query: {shown}")
        finally:
            if session:
                session.close()

    def wait_for_log(self, text: str, times: int = 1) -> None:
        """Poll until the log has this text so many times."""
        self.wait_for(lambda: self.log().count(text) >= times, f"the message: {text}")

    def catch_up(self, primary: "Node") -> None:
        """Wait until this standby has replayed all that the primary has flushed."""
        lsn = primary.value("select pg_current_wal_flush_lsn()::text")
        self.wait_until("select pg_last_wal_replay_lsn() >= %s::pg_lsn", lsn)

    def _note_fault(self, log: str) -> None:
        """A postmaster logs the death of its children, and nobody logs its own."""
        if (latest := self._latest) and (fault := latest.fatal_signal()):
            self._latest = None
            # A PANIC aborts, and speaks for itself.
            if fault != signal.SIGABRT or "PANIC:  " not in process.tail(log):
                how = f"signal {fault.value}: {signal.strsignal(fault)}"
                self._faults += f"the postmaster (PID {latest.pid}) was terminated by {how}\n"

    def _is_starting(self) -> bool:
        """Reading this costs far less than being refused by a new backend."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), os.fdopen(os.open(self._lock_file, flags), "rb") as file:
            return re.search(rb"\n(starting|standby )", file.read(4096) or b"") is not None
        return False

    def _alive(self) -> Postmaster:
        if self._postmaster is None:
            raise NotRunning(f"{self.name} is not running")
        if self._postmaster.poll() is not None:
            raise self._misbehaved("has died")
        return self._postmaster

    def _await_notice(self, postmaster: Postmaster) -> None:
        """A client can notice a failed assertion first, and the trace would then blame our stop."""
        deadline = time.monotonic() + min(10, self.patience)
        with suppress(Misbehaved, OSError):
            while postmaster.poll() is None and time.monotonic() < deadline:
                _, failed, since = self.log().partition("TRAP: failed")
                if not failed or "was terminated by signal" in since:
                    return
                time.sleep(_POLL_SECONDS)

    def _misbehaved(self, words: str, how: How = "died") -> Misbehaved:
        # The backtrace of a failed assertion would push the assertion out of view.
        log = _STACK_FRAME.sub("", self.unforeseen_log())
        message = f"{self.name} {words}. Its log ends:\n{process.tail(log, 12)}"
        return Misbehaved(message, how, self.name)


def _exists(member: psutil.Process) -> bool:
    try:
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
