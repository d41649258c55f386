# Copyright (c) 2026, PostgreSQL Global Development Group

# Test that a standby follows a promotion, if the old timeline ends in the first
# part of a record that was to go on in the next segment.
use strict;
use warnings FATAL => 'all';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1, extra => ['--wal-segsize=1']);
$primary->append_conf(
	'postgresql.conf', q{
autovacuum = off
wal_keep_size = 64MB
wal_retrieve_retry_interval = 100ms
});
$primary->start;
$primary->safe_psql('postgres',
	'SELECT pg_switch_wal(); CREATE TABLE t (i int); CHECKPOINT');

# The primary dies while it writes a record across a segment boundary.
my ($lost, $boundary) = split /\|/, $primary->safe_psql(
	'postgres', q{
	SELECT file_name, lsn - file_offset
	FROM pg_logical_emit_message(true, '', repeat('x', 1100000)) lsn,
		pg_walfile_name_offset(lsn)});
$primary->stop('immediate');
unlink($primary->data_dir . "/pg_wal/$lost") or die "could not remove $lost";
$primary->backup_fs_cold('backup');

# Both standbys have the first part, as they would by streaming.
my $heir = PostgreSQL::Test::Cluster->new('heir');
$heir->init_from_backup($primary, 'backup');
$heir->set_standby_mode;
$heir->start;

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup');
$standby->enable_streaming($heir);
$standby->start;

# Wait until the standby has so many rows, or logs that it will not get them.
sub rows_unless
{
	my ($wanted, $pattern) = @_;
	my $rows;

	foreach (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default)
	{
		(undef, $rows) = $standby->psql('postgres', '',
			extra_params => [ '-c', 'SELECT count(*) FROM t' ]);
		last if $rows eq $wanted || $standby->log_contains($pattern);
		usleep(100_000);
	}
	return $rows;
}

$heir->promote;
$heir->safe_psql('postgres', 'INSERT INTO t VALUES (1)');
$boundary =~ s{/0*}{/0*};
is(rows_unless(1, qr/$boundary on timeline 2/),
	1, 'the standby follows the new timeline');

# Let the new timeline reach the segment that the standby waits for.
$heir->safe_psql('postgres',
	'SELECT pg_switch_wal(); INSERT INTO t VALUES (2)');
is(rows_unless(2, qr/PANIC/), 2, 'the standby follows it to the next segment');
unlike(slurp_file($standby->logfile), qr/PANIC/, 'the standby stays up');
$standby->stop('immediate', fail_ok => 1);

done_testing();
