/*-------------------------------------------------------------------------
 *
 * write_trace.h
 *	  Trace points of the WriteCombine protocol: pins, content locks, dirty
 *	  flags and writes of shared buffers.
 *
 * A pin or lock is reported after it is taken and before it is given up, so
 * two holds that overlap in a trace did overlap.  Changes made under a header
 * lock take their place in the trace under that lock.
 *
 * A relation is traced either as a whole or not at all.  By default the
 * catalogs that initdb creates are left out.  They are written like any other
 * relation, and their pins would swamp the rest.
 *
 * Portions Copyright (c) 1996-2025, PostgreSQL Global Development Group
 *
 * src/include/storage/write_trace.h
 *
 *-------------------------------------------------------------------------
 */
#ifndef WRITE_TRACE_H
#define WRITE_TRACE_H

#include "utils/protocol_trace.h"

#ifdef USE_PROTOCOL_TRACE

#include "access/transam.h"
#include "access/xlogdefs.h"
#include "common/hashfn.h"
#include "storage/buf_internals.h"
#include "storage/fd.h"
#include "storage/smgr.h"

#define WRITE_TRACING(relnumber) \
	(PROTOCOL_TRACE_ON(TRACE_WRITE_COMBINE) && WriteTraceInSample(relnumber))
#define WRITE_TRACING_SMGR(reln) \
	(WRITE_TRACING((reln)->smgr_rlocator.locator.relNumber) && !SmgrIsTemp(reln))

#define WRITE_PAGE_FIELDS(tag) \
	PT_STRING("file", WriteTracePath(BufTagGetRelFileLocator(&(tag)), (tag).forkNum)), \
	PT_INT("block", (tag).blockNum)

/* An event about a page.  The tag must be a copy, or its buffer pinned. */
#define WRITE_TRACE_PAGE(tag, event, ...) \
	do { \
		if (WRITE_TRACING((tag).relNumber)) \
			PROTOCOL_TRACE(TRACE_WRITE_COMBINE, event, WRITE_PAGE_FIELDS(tag), __VA_ARGS__); \
	} while (0)

/* The same in two parts, under the header lock and after it */
#define WRITE_TRACE_RESERVE(buf, condition) \
	do { \
		if (WRITE_TRACING((buf)->tag.relNumber) && (condition)) \
		{ \
			write_trace_tag = (buf)->tag; \
			ProtocolTraceReserve(TRACE_WRITE_COMBINE); \
		} \
	} while (0)
#define WRITE_TRACE_RESERVED(event, ...) \
	PROTOCOL_TRACE_RESERVED(TRACE_WRITE_COMBINE, event, \
							WRITE_PAGE_FIELDS(write_trace_tag), __VA_ARGS__)

#% if share_exclusive
/* An attempt at a buffer's content lock has left us with this mode. */
#define WRITE_TRACE_LOCKED(buf, mode, wait) \
	do { \
		if ((mode) != BUFFER_LOCK_UNLOCK) \
			WRITE_TRACE_PAGE((buf)->tag, "Lock", \
							 PT_STRING("mode", (mode) == BUFFER_LOCK_SHARE ? "share" : \
									   (mode) == BUFFER_LOCK_EXCLUSIVE ? "exclusive" : \
									   "share-exclusive"), \
							 PT_BOOL("wait", wait)); \
	} while (0)
#% else
/* An event about an LWLock, if it is a content lock */
#define WRITE_TRACE_LOCK(lock, event, ...) \
	do { \
		if (PROTOCOL_TRACE_ON(TRACE_WRITE_COMBINE) && \
			(lock)->tranche == LWTRANCHE_BUFFER_CONTENT) \
			WRITE_TRACE_PAGE(WriteTraceLockedBuffer(lock)->tag, event, __VA_ARGS__); \
	} while (0)
#define WRITE_TRACE_LOCKED(lock, mode, wait) \
	WRITE_TRACE_LOCK(lock, "Lock", \
					 PT_STRING("mode", (mode) == LW_SHARED ? "share" : "exclusive"), \
					 PT_BOOL("wait", wait))
#% endif

/* An event about a relation fork */
#define WRITE_TRACE_FILE(reln, forknum, event, ...) \
	do { \
		if (WRITE_TRACING_SMGR(reln)) \
			PROTOCOL_TRACE(TRACE_WRITE_COMBINE, event, \
						   PT_STRING("file", WriteTracePath((reln)->smgr_rlocator.locator, forknum)), \
						   __VA_ARGS__); \
	} while (0)

/* Before and after pages go to a segment's file */
#define WRITE_TRACE_WRITE(reln, forknum, blocknum, pages, nblocks, file) \
	do { \
		if (WRITE_TRACING_SMGR(reln) && (pages)[0] != write_trace_bulk_page) \
			WriteTraceWrite(PT_SITE("Write"), reln, forknum, blocknum, pages, nblocks, file); \
	} while (0)
#define WRITE_TRACE_WRITTEN(reln, forknum, pages) \
	do { \
		if ((pages)[0] != write_trace_bulk_page) \
			WRITE_TRACE_FILE(reln, forknum, "Written", PT_NO_FIELDS); \
		write_trace_bulk_page = NULL; \
	} while (0)

/* The page about to be written has no buffer, so it is not of this protocol. */
#define WRITE_TRACE_BULK_PAGE(page)	(write_trace_bulk_page = (page))

/* GUC variables */
extern PGDLLIMPORT int protocol_trace_sample;
extern PGDLLIMPORT int protocol_trace_catalog_sample;
extern PGDLLIMPORT int protocol_trace_seed;

extern PGDLLIMPORT BufferTag write_trace_tag;
extern PGDLLIMPORT const void *write_trace_bulk_page;

extern const char *WriteTracePath(RelFileLocator rlocator, ForkNumber forknum);
extern void WriteTraceWrite(const TraceSite *site, SMgrRelation reln,
							ForkNumber forknum, BlockNumber blocknum,
							const void **pages, BlockNumber nblocks, File file);

/* in xlog.c */
extern int64 WriteTraceDurableLSN(void);

/* The same in every process.  False for a buffer that has no tag. */
static inline bool
WriteTraceInSample(RelFileNumber relnumber)
{
	uint32		hash = murmurhash32(relnumber ^ murmurhash32(protocol_trace_seed));
	int			percent = relnumber < FirstNormalObjectId ?
		protocol_trace_catalog_sample : protocol_trace_sample;

	return RelFileNumberIsValid(relnumber) && hash % 100 < percent;
}

#% if not share_exclusive
static inline BufferDesc *
WriteTraceLockedBuffer(LWLock *lock)
{
	return (BufferDesc *) ((char *) lock - offsetof(BufferDesc, content_lock));
}

#% endif
#else							/* !USE_PROTOCOL_TRACE */

#define WRITE_TRACE_PAGE(tag, event, ...)			((void) 0)
#define WRITE_TRACE_RESERVE(buf, condition)			((void) 0)
#define WRITE_TRACE_RESERVED(event, ...)			((void) 0)
#define WRITE_TRACE_LOCK(lock, event, ...)			((void) 0)
#define WRITE_TRACE_LOCKED(lock, mode, wait)		((void) 0)
#define WRITE_TRACE_FILE(reln, forknum, event, ...) ((void) 0)
#define WRITE_TRACE_WRITE(reln, forknum, blocknum, pages, nblocks, file) ((void) 0)
#define WRITE_TRACE_WRITTEN(reln, forknum, pages)	((void) 0)
#define WRITE_TRACE_BULK_PAGE(page)					((void) 0)

#endif							/* USE_PROTOCOL_TRACE */

#endif							/* WRITE_TRACE_H */
