/*
 * A library for LD_PRELOAD that makes a server's process fail, wait or die at
 * a chosen call or line.  It needs 64-bit Linux and glibc.
 *
 * PGSPEC_TRAPS			the table of traps, a file that a test writes at any time
 * PGSPEC_TRAPS_DATA	the data folder
 *
 * It leaves all programs but postgres alone, and so archive_command too.
 */
#ifndef TRAPS_H
#define TRAPS_H

#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MAX_TRAPS		255
#define MAX_ENTRIES		64
#define SHORT			(-1)	/* as an error: move only half of the bytes */

#define Is(text, word)	(strcmp(text, word) == 0)
#define Hidden			__attribute__((visibility("hidden")))

/* An empty text sets no condition. */
typedef struct Trap
{
	/* Written by the test, "armed" last. */
	_Atomic uint32_t armed;
	uint32_t	nth;
	uint32_t	times;
	uint32_t	milliseconds;
	uint32_t	after;
	char		action[12];
	char		family[16];
	char		files[16];
	char		process[32];
	char		line[160];		/* "file:number", in the hook of a patch */
	struct
	{
		uint32_t	block;
		uint32_t	address;
	}			entries[MAX_ENTRIES];	/* the line, in a measured server */

	/* Written by the server.  The details are those of the last spring. */
	_Atomic uint32_t passes;
	_Atomic uint32_t springs;
	_Atomic uint32_t expiries;
	int32_t		pid;
	int32_t		postmaster;
	char		sprung_in[36];
	char		sprung_on[200]; /* the class of the file */
} Trap;

typedef struct Table
{
	_Atomic uint32_t used;
	int32_t		postmaster;		/* the one that was started last */
	char		padding[504];
	uint8_t		filter[512];	/* 1 at block / 4 % 512 for each armed entry */
	Trap		traps[MAX_TRAPS];
} Table;

_Static_assert(sizeof(Trap) == 1024, "tests count on this size");

Hidden extern Table *table;
Hidden extern char table_path[PATH_MAX];

Hidden extern int pass_call(void *caller, const char *family, const char *path,
							int fd, size_t length, bool after);

#endif							/* TRAPS_H */
