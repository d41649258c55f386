# Copyright (c) 2026, PostgreSQL Global Development Group

# Test that a standby can shut down while a standby that it feeds is ahead.
use strict;
use warnings FATAL => 'all';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf('postgresql.conf', 'autovacuum = off');
$primary->start;
$primary->backup('backup');

my $relay = PostgreSQL::Test::Cluster->new('relay');
$relay->init_from_backup($primary, 'backup', has_streaming => 1);
$relay->append_conf('postgresql.conf', 'recovery_min_apply_delay = 1h');
$relay->start;

my $leaf = PostgreSQL::Test::Cluster->new('leaf');
$leaf->init_from_backup($primary, 'backup');
$leaf->enable_streaming($relay);
$leaf->append_conf('postgresql.conf', 'wal_retrieve_retry_interval = 100ms');
$leaf->start;

# The relay passes this on, but does not replay its commit.
$primary->safe_psql('postgres', 'CREATE TABLE t (i int)');
$relay->wait_for_catchup($leaf, 'replay', $primary->lsn('flush'));

# After a restart, it offers only what it has replayed.
$relay->restart;
$relay->poll_query_until('postgres',
	'SELECT flush_lsn > sent_lsn FROM pg_stat_replication')
  or die 'the leaf is not ahead';

local $ENV{PGCTLTIMEOUT} = 30;
ok($relay->stop('fast', fail_ok => 1), 'the relay shuts down');
$relay->stop('immediate', fail_ok => 1);

done_testing();
