"""Pipelined recovery beside stock PostgreSQL: speed of redo, its levers and apply latency.

It takes about 13 minutes once built, and needs Linux and 2 idle cores.

The stock server runs a workload once after a checkpoint, with checksums and full-page writes on,
and is crashed. The servers take turns at recovering fresh copies of that folder. For an archive or
a standby they recover a base backup from before the workload instead, up to a restore point after
it. The archive is read with cp, and the standby streams from the primary, which is otherwise idle.

Every replay must end at the same position with the same sums over the rows, and with the pipeline
on it must log that the producer decoded records. redo_cpu.c times redo from the first record to the
last. CPU is the startup process's over that span, plus all of the producer's. A virtual machine's
host may still cache the files that "cold" drops from the page cache.

With --builds, the base writes the WAL, and the patched build needs a setting named wal_pipeline.
Nothing then checks that its pipeline ran, and only elapsed times are shown.

A lever is one optimisation, turned off by debug_wal_pipeline_disable or debug_redo_buffer_memo. Its
share is the time without it over the time with all, by round; the shares do not add up. pgbench's
WAL has no compressed images, so its row for decompression shows the noise.

For latency, each server has a synchronous standby, and one client commits single rows under
remote_apply, 500 a round, for ten times --runs rounds. The target allows 1.05 times stock's median,
since equal latencies would miss a bound of 1 every other time.
"""
