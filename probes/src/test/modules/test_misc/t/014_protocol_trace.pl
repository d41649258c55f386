
# Copyright (c) 2025, PostgreSQL Global Development Group

# Test protocol_trace: what it records, and that nothing goes missing
# unnoticed when processes are killed or a file cannot be written.
use strict;
use warnings FATAL => 'all';
use JSON::PP;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'protocol tracing is not supported by this build'
  unless check_pg_config('#define USE_PROTOCOL_TRACE 1');

my $node = PostgreSQL::Test::Cluster->new('primary');
$node->init(allows_streaming => 1);
$node->append_conf('postgresql.conf', "protocol_trace = ''");

# Return a node's events in order, and how many of its processes were killed.
sub read_trace
{
	my $dir = $_[0]->data_dir . '/pg_protocol_trace/RelSizeCache';
	my @files = grep { /\.(open|ndjson)$/ } slurp_dir($dir);

	# Lines end at a zero byte, and a killed process may have one in both files.
	my %lines =
	  map { $_ => 1 }
	  map { (slurp_file("$dir/$_") =~ s/\0.*//sr) =~ /^(.*)\n/mg } @files;
	my @events = map { decode_json($_) } keys %lines;

	return ([ sort { $a->{seq} <=> $b->{seq} } @events ],
		scalar grep { /\.open$/ } @files);
}

sub life_cycle
{
	return join ' ', map { $_->{cause} // $_->{event} }
	  grep { $_->{proc} eq 'postmaster' } @{ $_[0] };
}

$node->start;
$node->safe_psql('postgres',
	'CREATE TABLE t AS SELECT generate_series(1, 100000) i');
ok(!-e $node->data_dir . '/pg_protocol_trace',
	'nothing is written unless asked for');
$node->stop;

command_fails_like(
	[
		'postgres', '-D', $node->data_dir,
		'-c' => 'protocol_trace=RelSizeCache,nonsense',
		'-C' => 'protocol_trace'
	],
	qr/Unrecognized protocol: "nonsense"/,
	'an unknown protocol is refused');

# Crash recovery, with enough events to fill the buffer several times.
$node->append_conf('postgresql.conf', "protocol_trace = 'RelSizeCache'");
$node->start;
$node->safe_psql('postgres', 'UPDATE t SET i = 0 WHERE i <= 1000');
$node->backup('backup');
$node->safe_psql('postgres', 'DELETE FROM t WHERE i = 0');
$node->stop('immediate');
$node->start;
$node->stop;

my ($events) = read_trace($node);
is( life_cycle($events),
	'Start immediate Stop Start Stop',
	'one trace spans a restart');
is($events->[-1]{seq}, scalar @$events, 'the numbers have no gap');
cmp_ok(scalar(grep { $_->{event} eq 'RedoEnd' } @$events),
	'>=', 1000, 'each record is there');
my ($measure) = grep { $_->{event} eq 'Measure' } @$events;
like(
	"$measure->{proc} $measure->{at} $measure->{func}",
	qr/^startup smgr\.c:\d+ smgrnblocks$/,
	'an event names its process and its place in the source');

# A standby, whose backends load and evict buffers until one is killed.
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'restart_after_crash = on');
is_deeply(
	[ grep { !/^\./ } slurp_dir($standby->data_dir . '/pg_protocol_trace') ],
	[],
	'a base backup leaves the trace out');
$standby->start;

my $reader = $standby->background_psql('postgres', on_error_stop => 0);
my $pid = $reader->query_safe('SELECT pg_backend_pid()');
$reader->query_until(
	qr/reading/, q(
SELECT count(*) FROM t;
\echo reading
DO $$ BEGIN LOOP PERFORM count(*) FROM t; END LOOP; END $$;
));
my $offset = -s $standby->logfile;
kill 'KILL', $pid;
$standby->wait_for_log(qr/ready to accept read-only connections/, $offset);
$reader->{run}->kill_kill;
$standby->stop;

($events, my $killed) = read_trace($standby);
is(life_cycle($events), 'Start killed Start Stop', 'the crash is an event');
cmp_ok(scalar(grep { $_->{pid} == $pid } @$events),
	'>=', 400, 'the events of the killed process survive');
cmp_ok($events->[-1]{seq} - @$events,
	'<=', $killed, 'each killed process leaves at most one gap');
is($events->[-1]{lost}, 0, 'no event was lost');

# Put a directory in the way of a backend's file.
$standby->start;
$reader = $standby->background_psql('postgres');
$pid = $reader->query_safe('SELECT pg_backend_pid()');
my $dir = $standby->data_dir . '/pg_protocol_trace/RelSizeCache';
my ($blocked) =
  map { "$dir/$_" =~ s/open$/ndjson/r }
  grep { /\.$pid\.open$/ } slurp_dir($dir);
unlink $blocked;
mkdir $blocked or die "could not create $blocked: $!";
is($reader->query_safe('SELECT count(*) FROM t'), 100000, 'queries go on')
  for 1 .. 3;
$reader->quit;
$standby->stop;
rmdir $blocked;

($events) = read_trace($standby);
cmp_ok($events->[-1]{lost}, '>', 0, 'unwritten events are counted');
ok($standby->log_contains('could not write to protocol trace file'),
	'and reported');

done_testing();
