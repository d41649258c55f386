/*-------------------------------------------------------------------------
 *
 * prefetch_trace.c
 *	  Evidence for the trace of the RecoveryPrefetch protocol.
 *
 * None of it comes from xlogprefetcher.c.  Records are reported by the WAL
 * reader, and we work out for ourselves what they will do to relation files.
 * Prefetches are reported by md.c, with a size that we get from the kernel.
 * So a patch to the prefetcher needs no trace points, and cannot vouch for
 * itself.
 *
 * Portions Copyright (c) 1996-2025, PostgreSQL Global Development Group
 *
 * IDENTIFICATION
 *	  src/backend/access/transam/prefetch_trace.c
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#ifdef USE_PROTOCOL_TRACE

#include <sys/stat.h>

#include "access/prefetch_trace.h"
#include "catalog/storage_xlog.h"
#include "commands/dbcommands_xlog.h"

PrefetchTraceState prefetch_trace;

/* As a string, since an OID may not fit in a reader's integers */
#define OID_STRING_SIZE 11

static const char *
oid_string(char *buffer, Oid oid)
{
	snprintf(buffer, OID_STRING_SIZE, "%u", oid);
	return buffer;
}

/* Report the pages that redo will put in buffers without reading them. */
static void
trace_pages(const DecodedXLogRecord *record)
{
	for (int i = 0; i <= record->max_block_id; i++)
	{
		const DecodedBkpBlock *block = &record->blocks[i];

		if (block->in_use &&
			(block->apply_image || (block->flags & BKPBLOCK_WILL_INIT) != 0))
			PREFETCH_TRACE("WillLoad", PT_LSN("lsn", record->lsn),
						   PT_STRING("how", block->apply_image ? "image" : "init"),
						   PT_RELATION("rel", &block->rlocator),
						   PT_STRING("fork", forkNames[block->forknum]),
						   PT_INT("block", block->blkno));
	}
}

/* Report the main forks that redo will create, shorten or replace. */
static void
trace_files(const DecodedXLogRecord *record)
{
	uint8		rmid = record->header.xl_rmid;
	uint8		info = record->header.xl_info & ~XLR_INFO_MASK;

	if (rmid == RM_SMGR_ID && info == XLOG_SMGR_CREATE)
	{
		xl_smgr_create *xlrec = (xl_smgr_create *) record->main_data;

		if (xlrec->forkNum == MAIN_FORKNUM)
			PREFETCH_TRACE("WillCreate", PT_LSN("lsn", record->lsn),
						   PT_RELATION("rel", &xlrec->rlocator));
	}
	else if (rmid == RM_SMGR_ID && info == XLOG_SMGR_TRUNCATE)
	{
		xl_smgr_truncate *xlrec = (xl_smgr_truncate *) record->main_data;

		if (xlrec->flags & SMGR_TRUNCATE_HEAP)
			PREFETCH_TRACE("WillTruncate", PT_LSN("lsn", record->lsn),
						   PT_RELATION("rel", &xlrec->rlocator),
						   PT_INT("block", xlrec->blkno));
	}
	else if (rmid == RM_DBASE_ID && info == XLOG_DBASE_CREATE_FILE_COPY)
	{
		xl_dbase_create_file_copy_rec *xlrec =
			(xl_dbase_create_file_copy_rec *) record->main_data;
		char		db[OID_STRING_SIZE];

		PREFETCH_TRACE("WillCopy", PT_LSN("lsn", record->lsn),
					   PT_STRING("db", oid_string(db, xlrec->db_id)));
	}
}

/*
 * A record has been decoded.  Nobody has looked at it yet.
 */
void
PrefetchTraceDecode(const TraceSite *site, const DecodedXLogRecord *record)
{
	prefetch_trace.record = record->lsn;

	ProtocolTraceEmit(TRACE_RECOVERY_PREFETCH, site,
					  PT_FIELDS(PT_LSN("prev", record->header.xl_prev),
								PT_LSN("lsn", record->lsn),
								PT_LSN("end", record->next_lsn)));
	trace_pages(record);
	trace_files(record);
}

/*
 * The kernel has been asked to read these blocks, which are in one segment.
 * "size" is where that segment ends, or -1 if it does not exist.
 */
void
PrefetchTraceAdvise(const TraceSite *site, const RelFileLocator *rlocator,
					ForkNumber forknum, BlockNumber blkno, int nblocks)
{
#% if path_struct
	RelPathStr	base = relpathperm(*rlocator, forknum);
#% else
	TracePath	base = ProtocolTracePath(rlocator, forknum);
#% endif
	BlockNumber segno = blkno / RELSEG_SIZE;
	char		path[MAXPGPATH];
	char		db[OID_STRING_SIZE];
	struct stat st;
	int64		size = -1;
	int			save_errno = errno;

	if (segno == 0)
		strlcpy(path, base.str, sizeof(path));
	else
		snprintf(path, sizeof(path), "%s.%u", base.str, segno);
	if (stat(path, &st) == 0)
		size = (int64) segno * RELSEG_SIZE + st.st_size / BLCKSZ;
	errno = save_errno;

	for (int i = 0; i < nblocks; i++)
		ProtocolTraceEmit(TRACE_RECOVERY_PREFETCH, site,
						  PT_FIELDS(PT_LSN("lsn", prefetch_trace.record),
									PT_STRING("db", oid_string(db, rlocator->dbOid)),
									PT_RELATION("rel", rlocator),
									PT_STRING("fork", forkNames[forknum]),
									PT_INT("block", blkno + i),
									PT_INT("size", size)));
}

#endif							/* USE_PROTOCOL_TRACE */
