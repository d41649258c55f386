/*
 * An LD_PRELOAD shim that logs each prefetch and each read of a relation file,
 * so that they can be counted without asking PostgreSQL.
 *
 * A line of the file that BLOCK_LOG_FILE names has the call, its offset, the
 * bytes that it made the kernel fetch from the disk, and the file's path in
 * the data folder.  Linux charges a fetch to the caller when it is submitted,
 * so that includes what a prefetch has only started.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define SECTOR_BYTES 512

static int	log_fd = -1;
static int	(*real_fadvise) (int, off64_t, off64_t, int);
static ssize_t (*real_pread) (int, void *, size_t, off64_t);

__attribute__((constructor))
static void
set_up(void)
{
	const char *path = getenv("BLOCK_LOG_FILE");

	real_fadvise = dlsym(RTLD_NEXT, "posix_fadvise64");
	real_pread = dlsym(RTLD_NEXT, "pread64");
	if (path != NULL)
		log_fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (log_fd < 0 || real_fadvise == NULL || real_pread == NULL)
	{
		fputs("block_log: cannot open BLOCK_LOG_FILE, or find the C library\n", stderr);
		exit(1);
	}
}

static long
sectors_fetched(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_inblock;
}

static void
log_call(const char *call, int fd, off64_t offset, long sectors_before)
{
	int			save_errno = errno;
	long		sectors = sectors_fetched() - sectors_before;
	char		link[32];
	char		path[PATH_MAX] = {0};
	const char *relation;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0 &&
		((relation = strstr(path, "/base/")) != NULL ||
		 (relation = strstr(path, "/global/")) != NULL))
		dprintf(log_fd, "%s %lld %ld %s\n", call, (long long) offset,
				sectors * SECTOR_BYTES, relation + 1);
	errno = save_errno;
}

int
posix_fadvise64(int fd, off64_t offset, off64_t length, int advice)
{
	long		before = sectors_fetched();
	int			result = real_fadvise(fd, offset, length, advice);

	if (advice == POSIX_FADV_WILLNEED)
		log_call("prefetch", fd, offset, before);
	return result;
}

/* Redo reads one block at a time, for which PostgreSQL does not use preadv. */
ssize_t
pread64(int fd, void *buffer, size_t size, off64_t offset)
{
	long		before = sectors_fetched();
	ssize_t		result = real_pread(fd, buffer, size, offset);

	log_call("read", fd, offset, before);
	return result;
}

int
posix_fadvise(int fd, off_t offset, off_t length, int advice)
{
	return posix_fadvise64(fd, offset, length, advice);
}

ssize_t
pread(int fd, void *buffer, size_t size, off_t offset)
{
	return pread64(fd, buffer, size, offset);
}
