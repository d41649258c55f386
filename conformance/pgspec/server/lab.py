"""A private folder in which servers of one build are created, and outlive nothing."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from pgspec.build.blocks import Blocks, Entry
from pgspec.errors import BadInput
from pgspec.server import template
from pgspec.server.abilities import Abilities
from pgspec.server.node import Node, Settings
from pgspec.server.programs import Programs
from pgspec.toolchain import process, unprivileged

_FIRST_PORT = 5432
_MEMORY = Path("/dev/shm")
_ROOM = 2 << 30
_NO_CHECKSUMS = "--no-data-checksums"

_DEFAULTS: Settings = {
    "listen_addresses": "",
    "autovacuum": False,
    "checkpoint_timeout": "1h",
    "max_wal_size": "8GB",
    "wal_retrieve_retry_interval": "50ms",
}


class Lab:
    """Creates nodes. Their ports only name Unix sockets in the lab's folder."""

    # In bytes of events. A process that spins writes about 50MB a second. No scenario's trace has
    # a tenth of this.
    largest_spool = 500 << 20

    def __init__(self, programs: Programs, node_settings: Callable[[str], Settings]) -> None:
        self.programs = programs
        self.folder = programs.folder
        self.has = Abilities(programs)
        self.nodes: dict[str, Node] = {}
        # While this is set, `runaway.stopped` ends every server that runs.
        self.called_off = threading.Event()
        # Whether a trap may make a server complain of a lack of space or memory.
        self.feigns_shortage = False
        # Where the line of a file at which a trap lies begins in the server's program.
        self.entries: Callable[[str, int], list[Entry]] = partial(_entries, programs.bindir)
        self._node_settings = node_settings

    def initdb(
        self, name: str, settings: Settings | None = None, *options: str, schema: Sequence[str] = ()
    ) -> Node:
        """A new cluster, not started, in which the `schema` has run. `options` go to initdb.

        On any server it has checksums, unless one of them is --no-data-checksums.
        """
        node = self.reserve(name)
        if not self.has.initdb_option(_NO_CHECKSUMS):
            others = tuple(option for option in options if option != _NO_CHECKSUMS)
            options = others if _NO_CHECKSUMS in options else (*others, "--data-checksums")
        template.create(self.programs, node.datadir, options, schema)
        node.configure(_DEFAULTS)
        return self.settle(node, settings)

    def basebackup(
        self, name: str, primary: Node, settings: Settings | None = None, follow: bool = True
    ) -> Node:
        """A node made with pg_basebackup, not started. It is a standby if it is to `follow`."""
        node = self.reserve(name)
        primary.run("pg_basebackup", "--pgdata", node.datadir, "--checkpoint=fast", "--no-sync")
        if follow:
            node.follow(primary)
        return self.settle(node, settings)

    def copy(self, name: str, original: Node, settings: Settings | None = None) -> Node:
        """A copy of a stopped node's files, not started."""
        node = self.reserve(name)
        _copy_files(original, node)
        return self.settle(node, settings)

    @contextmanager
    def file_backup(self, name: str, primary: Node) -> Iterator[Node]:
        """A standby, not started, from a backup that begins before the block and copies after it.

        Its files are thus as far ahead of its WAL as they can be.
        """
        node = self.reserve(name)
        with primary.connect() as session:
            session.execute("select pg_backup_start('pgspec', fast => true)")
            yield node
            _copy_files(primary, node)
            label = session.execute("select labelfile from pg_backup_stop(false)").fetchall()
        for segment in node.path("pg_wal").glob("0*"):
            segment.unlink()
        node.write("backup_label", label[0][0])
        node.follow(primary)
        self.settle(node)

    def mkdir(self, name: str) -> Path:
        """A folder that servers can write to, such as for a tablespace."""
        path = self.folder / name
        path.mkdir(mode=0o700)
        unprivileged.give(path)
        return path

    def remove(self, node: Node) -> None:
        """Stop a node at once and delete its files."""
        node.abandon()
        shutil.rmtree(node.datadir)
        node.logfile.unlink(missing_ok=True)
        del self.nodes[node.name]

    def reserve(self, name: str) -> Node:
        """A node that has no data folder yet."""
        if name in self.nodes:
            raise BadInput(f"there is already a node named {name}")
        port = max((node.port + 1 for node in self.nodes.values()), default=_FIRST_PORT)
        self.nodes[name] = Node(name, self.programs, port, self.has)
        return self.nodes[name]

    def settle(self, node: Node, settings: Settings | None = None) -> Node:
        """Give a node its own address and settings, whatever its files were copied from."""
        address: Settings = {"port": node.port, "unix_socket_directories": str(self.folder)}
        node.configure({**address, **self._node_settings(node.name), **(settings or {})})
        return node


def _copy_files(original: Node, node: Node) -> None:
    process.output(["cp", "-RPp", original.datadir, node.datadir], **node.programs.confined())
    node.path("postmaster.pid").unlink(missing_ok=True)


def _memory() -> Path | None:
    with suppress(OSError):
        status = os.statvfs(_MEMORY)
        # Servers load libraries from their lab.
        if status.f_bavail * status.f_frsize > _ROOM and not status.f_flag & os.ST_NOEXEC:
            return _MEMORY
    return None


@contextmanager
def open_lab(
    bindir: Path,
    node_settings: Callable[[str], Settings] = lambda _name: {},
    patience: float | None = None,
    in_memory: bool = False,
) -> Iterator[Lab]:
    """A lab for the programs in `bindir`. `node_settings` adds settings to each node, by name.

    With `patience`, whatever takes longer than that many seconds raises `Misbehaved`.
    A lab that is `in_memory` lies in /dev/shm, if that has room.
    """
    bindir = bindir.resolve()
    for program in ("postgres", "initdb"):
        if not os.access(bindir / program, os.X_OK):
            raise BadInput(f"{bindir} is not the bin folder of a PostgreSQL install: no {program}")
    unprivileged.require_reachable(bindir / "postgres")
    with unprivileged.scratch_dir(_memory() if in_memory else None) as folder:
        lab = Lab(Programs(bindir, folder, patience), node_settings)
        try:
            yield lab
        finally:
            with ExitStack() as cleanup:
                for node in lab.nodes.values():
                    cleanup.callback(node.abandon)


def _entries(bindir: Path, file: str, line: int) -> list[Entry]:
    return Blocks.of(bindir).entries(file, line)
