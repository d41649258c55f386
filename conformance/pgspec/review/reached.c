
/*
 * Appended by pgspec.  Code compiled with -fsanitize-coverage=trace-pc calls
 * this at the start of each basic block.  The marks go into a shared mapping
 * of a file, so unlike gcov's counters they outlast a process that is killed.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "miscadmin.h"

static unsigned char *pgspec_reached;

__attribute__((constructor))
static void
pgspec_map_reached(void)
{
	int			fd = open(PGSPEC_REACHED_PATH, O_RDWR | O_CREAT, 0644);
	void	   *map = MAP_FAILED;

	if (fd < 0)
		return;
	if (ftruncate(fd, PGSPEC_REACHED_SIZE) == 0)
		map = mmap(NULL, PGSPEC_REACHED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map != MAP_FAILED)
		pgspec_reached = map;
	close(fd);
}

extern void __sanitizer_cov_trace_pc(void);

void
__sanitizer_cov_trace_pc(void)
{
	uintptr_t	index = (uintptr_t) __builtin_return_address(0) -
		(uintptr_t) __sanitizer_cov_trace_pc + PGSPEC_REACHED_SIZE / 2;

	/* What only initdb runs is not checked. */
	if (IsPostmasterEnvironment && pgspec_reached && index < PGSPEC_REACHED_SIZE &&
		!pgspec_reached[index])
		pgspec_reached[index] = 1;
}
