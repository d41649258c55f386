# Copyright (c) 2026, PostgreSQL Global Development Group

# Test a session's first query at the moment when recovery has just ended.
# This needs a build with assertions to fail.
use strict;
use warnings FATAL => 'all';
use Fcntl qw(O_NONBLOCK O_RDWR);
use POSIX qw(mkfifo);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf('postgresql.conf', 'autovacuum = off');
$primary->start;
$primary->backup('backup');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.conf',
	"recovery_end_command = ': > begun; until test -e go; do sleep 0.1; done'"
);
$standby->start;
my $data = $standby->data_dir;

# An open transaction holds back the standby's xmin.
my $open = $primary->background_psql('postgres');
$open->query_safe('BEGIN; CREATE TABLE doomed (i int)');
$primary->safe_psql('postgres', 'CREATE TABLE t (i int)');
$primary->wait_for_replay_catchup($standby);

my $watcher = $standby->background_psql('postgres');
$watcher->query_safe('SELECT pg_promote(wait => false)');
foreach (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default)
{
	last if -e "$data/begun";
	usleep(100_000);
}

# A full pipe in place of pg_control holds the startup process in its last
# update of that file.  The session connects before that, and asks nothing yet.
my $fresh = $standby->background_psql('postgres', on_error_stop => 0);
my $control = "$data/global/pg_control";
unlink($control) && mkfifo($control, 0600) or die "$control: $!";
sysopen(my $pipe, $control, O_RDWR | O_NONBLOCK) or die "$control: $!";
1 while syswrite($pipe, 'x' x 512);
append_to_file("$data/go", '');
usleep(100_000)
  until $watcher->query_safe('SELECT pg_is_in_recovery()') eq 'f';

my $answer = eval { $fresh->query('SELECT count(*) FROM t') };
is($answer, '0', 'the first query is answered');
unlike(slurp_file($standby->logfile), qr/TRAP: /, 'no assertion fails');

$_->{run}->kill_kill foreach ($open, $watcher, $fresh);
$standby->stop('immediate', fail_ok => 1);

done_testing();
