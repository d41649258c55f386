# Copyright (c) 2026, PostgreSQL Global Development Group

# Test that recovery forgets the range of commit timestamps, if
# track_commit_timestamp was turned off after the checkpoint that it starts at.
use strict;
use warnings FATAL => 'all';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf('postgresql.conf',
	"track_commit_timestamp = on\nautovacuum = off\ncheckpoint_timeout = 1h");
$primary->start;
$primary->safe_psql('postgres', 'CREATE TABLE t AS SELECT 1 AS i');
$primary->backup('backup');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;

# This removes the files of pg_commit_ts, on both servers.
$primary->append_conf('postgresql.conf', 'track_commit_timestamp = off');
$primary->restart;

# A segment of pg_commit_ts has 32 pages, with ten bytes for each transaction.
$primary->safe_psql(
	'postgres', q{
	SET synchronous_commit = off;
	DO $$ BEGIN
		FOR i IN 1 .. 32 * (current_setting('block_size')::int / 10) LOOP
			PERFORM pg_current_xact_id();
			COMMIT;
		END LOOP;
	END $$;
	RESET synchronous_commit;
	INSERT INTO t VALUES (2);
});
$primary->wait_for_replay_catchup($standby);
$standby->restart;

$primary->stop('immediate');
$primary->append_conf('postgresql.conf', 'track_commit_timestamp = on');
$primary->start;
$primary->safe_psql('postgres', 'INSERT INTO t VALUES (3)');
$primary->wait_for_replay_catchup($standby);

foreach my $node ($primary, $standby)
{
	my (undef, $stdout, $stderr) = $node->psql('postgres',
		'SELECT i, pg_xact_commit_timestamp(xmin) IS NOT NULL FROM t ORDER BY i'
	);
	is($stdout . $stderr,
		"1|f\n2|f\n3|t",
		'only the last row has a timestamp on the ' . $node->name);
}

done_testing();
