/*-------------------------------------------------------------------------
 *
 * write_trace.c
 *	  Evidence for the trace of the WriteCombine protocol.
 *
 * A write is judged by what reaches md.c, not by what its caller believes:
 * the LSN and the checksum in each outgoing image, the position up to which
 * WAL is really durable, and the length that the file really has.
 *
 * Portions Copyright (c) 1996-2025, PostgreSQL Global Development Group
 *
 * IDENTIFICATION
 *	  src/backend/storage/buffer/write_trace.c
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#ifdef USE_PROTOCOL_TRACE

#include <sys/stat.h>

#include "access/xlog.h"
#include "storage/checksum.h"
#include "storage/write_trace.h"

int			protocol_trace_sample = 100;
int			protocol_trace_catalog_sample = 0;
int			protocol_trace_seed = 0;

/* The page of the event whose position is reserved */
BufferTag	write_trace_tag;

const void *write_trace_bulk_page = NULL;

/* The result is valid until the next call. */
const char *
WriteTracePath(RelFileLocator rlocator, ForkNumber forknum)
{
	static RelFileLocator last_rlocator;
	static ForkNumber last_forknum = InvalidForkNumber;
#% if path_struct
	static RelPathStr path;
#% else
	static TracePath path;
#% endif

	if (forknum != last_forknum || !RelFileLocatorEquals(rlocator, last_rlocator))
	{
#% if path_struct
		path = relpathperm(rlocator, forknum);
#% else
		path = ProtocolTracePath(&rlocator, forknum);
#% endif
		last_rlocator = rlocator;
		last_forknum = forknum;
	}
	return path.str;
}

/* Would this image pass its checksum test if it were read back as blkno? */
static bool
checksum_is_right(const void *image, BlockNumber blkno)
{
	PGAlignedBlock copy;

#% if online_checksums
	if (!DataChecksumsNeedVerify())
#% else
	if (!DataChecksumsEnabled())
#% endif
		return true;

	/* pg_checksum_page() scribbles on the page, which may be a shared one. */
	memcpy(copy.data, image, BLCKSZ);
	return PageIsNew(copy.data) ||
		((PageHeader) copy.data)->pd_checksum == pg_checksum_page(copy.data, blkno);
}

void
WriteTraceWrite(const TraceSite *site, SMgrRelation reln, ForkNumber forknum,
				BlockNumber blocknum, const void **pages, BlockNumber nblocks,
				File file)
{
	int64		lsns[MAX_IO_COMBINE_LIMIT];
	int64		corrupt[MAX_IO_COMBINE_LIMIT];
	int			ncorrupt = 0;
	int64		segment_start = blocknum - blocknum % ((BlockNumber) RELSEG_SIZE);
	int64		length = segment_start;
	int			save_errno = errno;
	struct stat st;

	/* mdwritev() is about to refuse more than this. */
	nblocks = Min(nblocks, MAX_IO_COMBINE_LIMIT);

	for (int i = 0; i < nblocks; i++)
	{
		lsns[i] = PageGetLSN(pages[i]);
		if (!checksum_is_right(pages[i], blocknum + i))
			corrupt[ncorrupt++] = blocknum + i;
	}

	if (stat(FilePathName(file), &st) == 0)
		length += st.st_size / BLCKSZ;
	errno = save_errno;

	ProtocolTraceEmit(TRACE_WRITE_COMBINE, site,
					  PT_FIELDS(PT_STRING("file", WriteTracePath(reln->smgr_rlocator.locator, forknum)),
								PT_INT("block", blocknum),
								PT_INTS("lsns", lsns, nblocks),
								PT_INTS("corrupt", corrupt, ncorrupt),
								PT_INT("flushed", WriteTraceDurableLSN()),
								PT_INT("length", length),
								PT_INT("segment_end", segment_start + RELSEG_SIZE)));
}

#endif							/* USE_PROTOCOL_TRACE */
