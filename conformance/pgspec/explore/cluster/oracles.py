"""The checks of a server's contents and of its log."""

from pgspec.explore import workload
from pgspec.explore.cluster.state import CONFLICT, Cluster, Server, text
from pgspec.explore.signatures import KILLED
from pgspec.generate import steps as s
from pgspec.generate.system.steps import ExpectNotLogged, Run

# What replay, or a process that is being held, may do to a query.
INTERRUPTED = f"40001|40P01|55P03|{CONFLICT}"

LOCKED = """select coalesce(string_agg(relation::text, ' '), '') from pg_locks
    where locktype = 'relation' and mode = 'AccessExclusiveLock' and granted"""

_NEVER_LOGGED = {
    "no-assertion-fails": (
        f"TRAP: failed|(LOG:  |the postmaster).* was {KILLED}:",
        "nothing crashes",
    ),
    "replay-is-exact": ("inconsistent page found", "replay makes the pages that the primary had"),
    "no-warning-of-damage": (
        "WARNING: .*(not marked all-visible|is marked as all-visible|resource was not closed"
        "|refcount leak|reference leak|you don't own a lock|problem in alloc set"
        # Replay changes a map without looking at its LSN, which in a backup may lie ahead.
        r"|detected write past|xlog min recovery request(?!.*\n.*CONTEXT:.*_(fsm|vm)\b))",
        "no server warns of damage or of a leak",
    ),
}


def sound(c: Cluster, server: Server, *, thorough: bool, settled: bool = False) -> None:
    """Run the workload's oracles. Unless all has `settled`, replay may be going on."""
    if c.holds or (server.feed and not settled):
        glance(c, server, thorough=thorough)
        return
    c.emit(slots(server))
    for oracle in _available(c, server, thorough):
        if settled or not oracle.settled:
            c.emit(s.Check(oracle.name, [s.Expect(server.name, oracle.query, "", oracle.claim)]))


def glance(
    c: Cluster,
    server: Server,
    *,
    thorough: bool,
    session: str | None = None,
    excuse: str = INTERRUPTED,
) -> None:
    """Run those oracles that hold at any moment."""
    checks = [
        s.Check(o.name, [s.Expect(server.name, o.query, "", o.claim, session=session)])
        for o in _available(c, server, thorough)
        if o.concurrent
    ]
    c.emit(s.Attempt(checks, excuse=excuse))


def _available(c: Cluster, server: Server, thorough: bool) -> list[workload.Oracle]:
    return [
        oracle
        for oracle in workload.ORACLES
        if (thorough or not oracle.thorough)
        and (oracle.standby or not server.feed)
        and oracle.available(c.has)
    ]


def has(server: Server, receipts: s.Text) -> s.Step:
    claim = "each acknowledged commit is there"
    check = s.Check("acknowledged", [s.Expect(server.name, workload.lost(receipts), "", claim)])
    return s.Attempt([check], excuse=INTERRUPTED) if server.feed else check


def has_exactly(server: Server, committed: s.Text) -> s.Check:
    claim = "a copy has the commits of its original, and no others"
    return s.Check("same-commits", [s.Expect(server.name, workload.COMMITTED, committed, claim)])


def rested_scan(server: Server, session: str) -> s.Check:
    claim = "a scan that rests on a page is not disturbed by replay"
    query = "select coalesce(min(f), '') from rested_scan_faults() f"
    return s.Check("rested-scan", [s.Expect(server.name, query, "", claim, session=session)])


def commit_waits(c: Cluster, server: Server, excuse: str = INTERRUPTED) -> None:
    """If the settings ask for a synchronous standby, which never comes."""
    if "synchronous_standby_names" in c.settings and c.replicates and not server.feed:
        session, claim = c.name("session"), "a commit waits for its synchronous standby"
        steps: list[s.Step] = [
            s.Sql(server.name, ["set statement_timeout = '30ms'"], session),
            s.Expect(server.name, "call commit_unconfirmed(null)", "", claim, session=session),
            s.Close(session),
        ]
        c.emit(s.Check("commit-waits", [s.Attempt(steps, excuse=f"57014|{excuse}")]))


def has_only_locks(server: Server, of_primary: s.Text) -> s.Check:
    """`of_primary` is what `LOCKED` gave there, before the WAL that the standby has replayed."""
    claim = "a standby keeps no lock that its primary has released"
    others = text(LOCKED, " and relation::text <> all (string_to_array('", of_primary, "', ' '))")
    return s.Check("same-locks", [s.Expect(server.name, others, "", claim)])


def slots(server: Server) -> s.Check:
    lacking = """select coalesce(string_agg(slot_name, ' '), '') from pg_replication_slots,
        (select min(('x' || substr(name, 17))::bit(32)::int) from pg_ls_waldir()
            where name ~ '^[0-9A-F]{24}$') segments (oldest)
        where invalidation_reason is null
        and (restart_lsn - '0/0') / pg_size_bytes(current_setting('wal_segment_size')) < oldest"""
    return s.Check("slots", [s.Expect(server.name, lacking, "", "WAL is kept for each slot")])


def unlogged(server: Server, digest: s.Text) -> s.Check:
    claim = "unlogged tables last through a clean restart, and are empty after any recovery"
    return s.Check("unlogged", [s.Expect(server.name, workload.UNLOGGED, digest, claim)])


def checksums(c: Cluster, server: Server) -> None:
    """Of a server that has shut down. A torn page may stay in a file that nothing refers to."""
    if c.checksums and not c.may_have_torn_pages:
        c.emit(s.Check("checksums", [Run(["pg_checksums", "--check", server.data])]))


def logs(c: Cluster) -> None:
    for name, (pattern, claim) in _NEVER_LOGGED.items():
        c.emit(s.Check(name, [ExpectNotLogged(node, pattern, claim) for node in c.started]))
