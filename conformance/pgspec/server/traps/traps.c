/* Decides whether a trap springs, and springs it. */
#ifndef TRAPS_H
#include "traps.h"
#endif

Table	   *table;
char		table_path[PATH_MAX];

/* For the callback of a measured server. */
const volatile uint8_t *pgspec_trap_filter;
extern void pgspec_enter_block(uint32_t block, char *address);

static char data[PATH_MAX];
static pid_t postmaster;
static uintptr_t program_start = UINTPTR_MAX, program_end;
static const bool *is_server, *is_tracing;
static const int *backend_type;
static const char *(*describe_backend) (int);

/* Our own id, for each trap at the calls that follow a line that we passed. */
static pid_t passed_line[MAX_TRAPS];

#define ForEachArmed(trap) \
	for (Trap *trap = table->traps; \
		 trap < table->traps + table->used && trap < table->traps + MAX_TRAPS; trap++) \
		if (trap->armed)

static int
find_program(struct dl_phdr_info *first, size_t size, void *unused)
{
	for (int i = 0; i < first->dlpi_phnum; i++)
	{
		const ElfW(Phdr) *part = &first->dlpi_phdr[i];

		if (part->p_type == PT_LOAD && (part->p_flags & PF_X))
		{
			program_start = first->dlpi_addr + part->p_vaddr;
			program_end = program_start + part->p_memsz;
		}
	}
	return 1;
}

/* This runs before the program's own constructors. */
__attribute__((constructor)) static void
attach_traps(void)
{
	const char *path = getenv("PGSPEC_TRAPS");
	void	   *map = MAP_FAILED;
	int			fd = -1;

	is_server = dlsym(RTLD_DEFAULT, "IsPostmasterEnvironment");
	is_tracing = dlsym(RTLD_DEFAULT, "protocol_trace_own_io");
	backend_type = dlsym(RTLD_DEFAULT, "MyBackendType");
	describe_backend = dlsym(RTLD_DEFAULT, "GetBackendTypeDesc");
	if (!path || !is_server)
		return;
	if (realpath(path, table_path) && realpath(getenv("PGSPEC_TRAPS_DATA"), data))
		fd = open(path, O_RDWR);
	if (fd >= 0)
		map = mmap(NULL, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
	{
		perror("cannot open the table of traps");
		_exit(1);
	}
	close(fd);
	dl_iterate_phdr(find_program, NULL);
	table = map;
	table->postmaster = postmaster = getpid();
	pgspec_trap_filter = table->filter;
}

static const char *
my_process(void)
{
	if (getpid() == postmaster)
		return "postmaster";
	return backend_type && describe_backend ? describe_backend(*backend_type) : "unknown";
}

static bool
is_for_me(Trap *trap)
{
	return trap->passes < (uint64_t) trap->nth + trap->times - 1 &&
		(!*trap->process || Is(trap->process, my_process()));
}

/* Each child leads a group, in which are the commands that it runs. */
static void
signal_others(int number)
{
	DIR		   *proc = opendir("/proc");
	struct dirent *entry;

	while (proc && (entry = readdir(proc)))
	{
		char		text[512] = "";
		pid_t		pid = atoi(entry->d_name), parent = 0;
		int			fd;

		snprintf(text, sizeof(text), "/proc/%d/stat", pid);
		if (pid <= 1 || pid == getpid() || (fd = open(text, O_RDONLY)) < 0)
			continue;
		memset(text, 0, sizeof(text));
		if (read(fd, text, sizeof(text) - 1) > 0 && strrchr(text, ')'))
			sscanf(strrchr(text, ')'), ") %*c %d", &parent);
		close(fd);
		if (parent == postmaster)
		{
			kill(-pid, number);
			kill(pid, number);
		}
	}
	if (proc)
		closedir(proc);
}

/* All are stopped first, so that none acts on the death of another. */
static void
halt(void)
{
	bool		has_postmaster = getppid() == postmaster;

	if (has_postmaster)
		kill(postmaster, SIGSTOP);
	signal_others(SIGSTOP);
	signal_others(SIGKILL);
	if (has_postmaster)
		kill(postmaster, SIGKILL);
}

static int64_t
milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void
hold(Trap *trap)
{
	int64_t		deadline = milliseconds() + trap->milliseconds;

	while (trap->armed && (getpid() == postmaster || getppid() == postmaster))
	{
		if (milliseconds() >= deadline)
		{
			trap->expiries++;
			return;
		}
		usleep(2000);
	}
}

/* Counts a pass of a trap's site.  Returns the error for the call, if any. */
static int
pass(Trap *trap, const char *class)
{
	uint32_t	number = ++trap->passes;

	if (number < trap->nth || number - trap->nth >= trap->times)
		return 0;
	trap->pid = getpid();
	trap->postmaster = postmaster;
	strncpy(trap->sprung_in, my_process(), sizeof(trap->sprung_in) - 1);
	strncpy(trap->sprung_on, class, sizeof(trap->sprung_on) - 1);

	/* A test that disarms the trap and then sees no spring must be right. */
	trap->springs++;
	if (!trap->armed)
	{
		trap->springs--;
		return 0;
	}
	if (Is(trap->action, "hold"))
		hold(trap);
	if (Is(trap->action, "halt"))
		halt();
	if (Is(trap->action, "halt") || Is(trap->action, "kill"))
		raise(SIGKILL);
	return Is(trap->action, "EIO") ? EIO :
		Is(trap->action, "ENOSPC") ? ENOSPC :
		Is(trap->action, "ENOMEM") ? ENOMEM :
		Is(trap->action, "EMFILE") ? EMFILE :
		Is(trap->action, "short") ? SHORT : 0;
}

/* Calls */

static bool
begins(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* A file's path from the data folder, if it is in there. */
static const char *
file_of(const char *path, int fd, char *buffer)
{
	size_t		length = strlen(data);

	if (!path)
	{
		char		link[32];
		ssize_t		n;

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		n = readlink(link, buffer, PATH_MAX - 1);
		buffer[n > 0 ? n : 0] = '\0';
		path = buffer;
	}
	if (strncmp(path, data, length) == 0 && (path[length] == '/' || !path[length]))
		return path[length] ? path + length + 1 : ".";
	return begins(path, "./") ? path + 2 : path;
}

/* NULL for a file that no trap may touch. */
static const char *
class_of(const char *file)
{
	static const char *const classes[][2] = {
		{"pg_wal", "wal"},
		{"global/pg_control", "control"},
		{"base", "relations"}, {"global", "relations"}, {"pg_tblspc", "relations"},
		{"pg_xact", "slru"}, {"pg_subtrans", "slru"}, {"pg_multixact", "slru"},
		{"pg_commit_ts", "slru"}, {"pg_serial", "slru"}, {"pg_notify", "slru"},
		{"pg_replslot", "state"}, {"pg_twophase", "state"}, {"pg_logical", "state"},
		{"pg_stat", "other"}, {"pg_snapshots", "other"},
		{"backup_label", "other"}, {"tablespace_map", "other"},
	};
	const char *version = strstr(file, "/PG_");
	const char *class = NULL;

	if (*file == '/' && version && version[4] >= '1' && version[4] <= '9')
		class = "relations";	/* in a tablespace */
	if (Is(file, "."))
		class = "other";
	for (size_t i = 0; !class && i < sizeof(classes) / sizeof(classes[0]); i++)
		if (begins(file, classes[i][0]))
			class = classes[i][1];
	return class && strstr(file, "pgsql_tmp") ? "temporary" : class;
}

static bool
is_among(const char *files, const char *class, const char *file)
{
	const char *name = strrchr(file, '/');

	if (Is(files, "tables"))
		return Is(class, "relations") && name && strncmp(name - 4, "base", 4) != 0 &&
			strtoul(name + 1, NULL, 10) >= 16384;
	return Is(files, "any") || Is(files, class);
}

static bool
fits(Trap *trap, const char *family, size_t length, bool after)
{
	if (trap->after != after || (*trap->line && passed_line[trap - table->traps] != getpid()))
		return false;
	if (Is(trap->action, "short") && length < 2)
		return false;
	return Is(trap->family, family) || (Is(trap->family, "any") && !Is(family, "allocate"));
}

/*
 * Passes a call on a path, or else on a descriptor.  Only the program's own
 * calls count, and not those of a library such as this one, nor of a trace point.
 */
int
pass_call(void *caller, const char *family, const char *path, int fd, size_t length, bool after)
{
	char		buffer[PATH_MAX];
	const char *file = Is(family, "allocate") ? "" : NULL;
	const char *class = file;
	int			save_errno = errno;
	int			error = 0;

	if ((uintptr_t) caller < program_start || (uintptr_t) caller > program_end || !*is_server ||
		(is_tracing && *is_tracing))
		return 0;
	ForEachArmed(trap)
	{
		if (error || !fits(trap, family, length, after) || !is_for_me(trap))
			continue;
		if (!file)
			class = class_of(file = file_of(path, fd, buffer));
		if (class && (!*class || is_among(trap->files, class, file)))
			error = pass(trap, class);
	}
	errno = save_errno;
	return error;
}

/* Lines */

static void
pass_line(Trap *trap)
{
	int			save_errno = errno;

	if (*trap->family)
		passed_line[trap - table->traps] = getpid();
	else if (is_for_me(trap))
		pass(trap, "");
	errno = save_errno;
}

/* The hook that a patch can call.  Without this library, it does nothing. */
int
unsetenv(const char *name)
{
	static const char hook[] = "pgspec trap at ";

	if (table && *is_server && begins(name, hook))
		ForEachArmed(trap)
			if (Is(trap->line, name + strlen(hook)))
				pass_line(trap);
	return ((__typeof__(&unsetenv)) dlsym(RTLD_NEXT, "unsetenv")) (name);
}

/*
 * A call does not end a basic block, so a line may come long after its
 * block's callback.  That plants a breakpoint, in this process and for one
 * pass.  Where it cannot, the trap springs at the start of the block.
 */
#if defined(__x86_64__)
static const char breakpoint[] = {0xcc};
#define Rewound(context)	((char *) --(context)->uc_mcontext.gregs[REG_RIP])
#elif defined(__aarch64__)
static const char breakpoint[] = {0x00, 0x00, 0x20, 0xd4};
#define Rewound(context)	((char *) (context)->uc_mcontext.pc)
#endif

static char *origin;			/* where the numbers of blocks count from */

static void
pass_address(uint32_t address)
{
	ForEachArmed(trap)
		for (int i = 0; i < MAX_ENTRIES && trap->entries[i].block; i++)
			if (trap->entries[i].address == address)
				pass_line(trap);
}

#ifdef Rewound
static struct
{
	char	   *place;
	char		code[sizeof(breakpoint)];
}			planted[MAX_TRAPS];

static bool
overwrite(char *place, const char *code)
{
	size_t		size = getpagesize();
	char	   *page = place - (uintptr_t) place % size;

	if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return false;
	memcpy(place, code, sizeof(breakpoint));
	__builtin___clear_cache(place, place + sizeof(breakpoint));
	return true;
}

static void
on_breakpoint(int number, siginfo_t *info, void *context)
{
	char	   *place = Rewound((ucontext_t *) context);

	for (int i = 0; i < MAX_TRAPS; i++)
		if (planted[i].place == place)
		{
			overwrite(place, planted[i].code);
			planted[i].place = NULL;
			pass_address(place - origin);
			return;
		}
	abort();
}

static bool
plant(char *place)
{
	struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_NODEFER};
	sigset_t	blocked;
	int			spare = -1;

	for (int i = 0; i < MAX_TRAPS; i++)
	{
		if (planted[i].place == place)
			return true;
		if (!planted[i].place && spare < 0)
			spare = i;
	}
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	if (spare < 0 || sigismember(&blocked, SIGTRAP) || sigaction(SIGTRAP, &action, NULL) != 0)
		return false;
	memcpy(planted[spare].code, place, sizeof(breakpoint));
	planted[spare].place = overwrite(place, breakpoint) ? place : NULL;
	return planted[spare].place != NULL;
}
#else
#define plant(place)	false
#endif

void
pgspec_enter_block(uint32_t block, char *address)
{
	ForEachArmed(trap)
		for (int i = 0; i < MAX_ENTRIES && trap->entries[i].block; i++)
			if (trap->entries[i].block == block && is_for_me(trap))
			{
				int			save_errno = errno;

				origin = address - block;
				if (trap->entries[i].address == block || !plant(origin + trap->entries[i].address))
					pass_line(trap);
				errno = save_errno;
			}
}
