# Copyright (c) 2026, PostgreSQL Global Development Group

# Test that a standby can restart from a restartpoint that was made before
# track_commit_timestamp was turned on.
use strict;
use warnings FATAL => 'all';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf('postgresql.conf',
	"autovacuum = off\ncheckpoint_timeout = 1h");
$primary->start;
$primary->safe_psql('postgres', 'CREATE TABLE t (i int)');
$primary->backup('backup');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;

# A segment of pg_commit_ts has 32 pages, with ten bytes for each transaction.
$primary->safe_psql(
	'postgres', q{
	SET synchronous_commit = off;
	DO $$ BEGIN
		FOR i IN 1 .. 32 * (current_setting('block_size')::int / 10) LOOP
			INSERT INTO t VALUES (i);
			COMMIT;
		END LOOP;
	END $$;
});
$primary->append_conf('postgresql.conf', 'track_commit_timestamp = on');
$primary->restart;
$primary->safe_psql('postgres', 'INSERT INTO t VALUES (0)');
$primary->wait_for_replay_catchup($standby);

$standby->stop('immediate');
my $started = $standby->start(fail_ok => 1);
ok($started, 'the standby starts again');

SKIP:
{
	skip 'the standby is down', 1 unless $started;

	$primary->wait_for_replay_catchup($standby);
	is( $standby->safe_psql(
			'postgres',
			'SELECT i FROM t WHERE pg_xact_commit_timestamp(xmin) IS NOT NULL'),
		'0',
		'only the last row has a timestamp');
}

done_testing();
