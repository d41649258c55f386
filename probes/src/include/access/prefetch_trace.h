/*-------------------------------------------------------------------------
 *
 * prefetch_trace.h
 *	  Trace points of the RecoveryPrefetch protocol: what recovery decodes,
 *	  what it replays, and what it asks the kernel to read in between.
 *
 * Portions Copyright (c) 1996-2025, PostgreSQL Global Development Group
 *
 * src/include/access/prefetch_trace.h
 *
 *-------------------------------------------------------------------------
 */
#ifndef PREFETCH_TRACE_H
#define PREFETCH_TRACE_H

#include "utils/protocol_trace.h"

#if defined(USE_PROTOCOL_TRACE) && !defined(FRONTEND)

#include "access/xlogreader.h"

/* What this process is doing, as far as the trace is concerned */
typedef struct PrefetchTraceState
{
	bool		reading;		/* has it been reading WAL for recovery? */
	bool		in_redo;		/* is a redo routine running? */
	XLogRecPtr	record;			/* the record that a prefetch would be for */
} PrefetchTraceState;

extern PGDLLIMPORT PrefetchTraceState prefetch_trace;

#define PREFETCH_TRACING()	PROTOCOL_TRACE_ON(TRACE_RECOVERY_PREFETCH)

#define PREFETCH_TRACE(event, ...) \
	PROTOCOL_TRACE(TRACE_RECOVERY_PREFETCH, event, __VA_ARGS__)

/* Of the server's WAL readers, only recovery's find their own files. */
#define PREFETCH_TRACING_READER(reader) \
	(PREFETCH_TRACING() && (reader)->routine.segment_open == NULL)

/* The reader has dropped its queue, but for the records up to "keep" */
#define PREFETCH_TRACE_REPOSITION(reader, keep) \
	do { \
		if (PREFETCH_TRACING_READER(reader)) \
		{ \
			prefetch_trace.reading = true; \
			PREFETCH_TRACE("Reposition", PT_LSN("after", keep)); \
		} \
	} while (0)

#define PREFETCH_TRACE_DECODE(reader, decoded) \
	do { \
		if (PREFETCH_TRACING_READER(reader)) \
			PrefetchTraceDecode(PT_SITE("Decode"), decoded); \
	} while (0)

/* No valid record follows the one at "last", at least for now */
#define PREFETCH_TRACE_NO_RECORD(reader, last) \
	do { \
		if (PREFETCH_TRACING_READER(reader)) \
			PREFETCH_TRACE("NoRecord", PT_LSN("after", last)); \
	} while (0)

/*
 * A prefetch is taken to be for the last record that its process decoded.
 * Code that puts prefetches off must say which record the next one is for.
 */
#define PREFETCH_TRACE_FOR(lsn) \
	(prefetch_trace.record = (lsn))

#define PREFETCH_TRACE_ADVISE(rlocator, forknum, blkno, nblocks) \
	do { \
		if (PREFETCH_TRACING() && prefetch_trace.reading && !prefetch_trace.in_redo) \
			PrefetchTraceAdvise(PT_SITE("Prefetch"), &(rlocator), forknum, blkno, nblocks); \
	} while (0)

#define PREFETCH_TRACE_REDO_BEGIN() \
	(prefetch_trace.in_redo = true)
#define PREFETCH_TRACE_REDO_END(reader) \
	do { \
		prefetch_trace.in_redo = false; \
		PREFETCH_TRACE("Replay", PT_LSN("prev", XLogRecGetPrev(reader)), \
					   PT_LSN("lsn", (reader)->ReadRecPtr), \
					   PT_LSN("end", (reader)->EndRecPtr)); \
	} while (0)

#define PREFETCH_TRACE_END_OF_LOG(lsn) \
	do { \
		prefetch_trace.reading = false; \
		PREFETCH_TRACE("EndOfLog", PT_LSN("end", lsn)); \
	} while (0)

#define PREFETCH_TRACE_ERROR(edata) \
	do { \
		if ((edata)->elevel >= FATAL && prefetch_trace.reading && !prefetch_trace.in_redo) \
			PREFETCH_TRACE("Error", \
						   PT_STRING("file", (edata)->filename ? (edata)->filename : ""), \
						   PT_STRING("message", (edata)->message ? (edata)->message : "")); \
	} while (0)

extern void PrefetchTraceDecode(const TraceSite *site,
								const DecodedXLogRecord *record);
extern void PrefetchTraceAdvise(const TraceSite *site,
								const RelFileLocator *rlocator,
								ForkNumber forknum, BlockNumber blkno,
								int nblocks);

#else							/* !USE_PROTOCOL_TRACE || FRONTEND */

#define PREFETCH_TRACE(event, ...)					((void) 0)
#define PREFETCH_TRACE_REPOSITION(reader, keep)		((void) 0)
#define PREFETCH_TRACE_DECODE(reader, decoded)		((void) 0)
#define PREFETCH_TRACE_NO_RECORD(reader, last)		((void) 0)
#define PREFETCH_TRACE_FOR(lsn)						((void) 0)
#define PREFETCH_TRACE_ADVISE(rlocator, forknum, blkno, nblocks)	((void) 0)
#define PREFETCH_TRACE_REDO_BEGIN()					((void) 0)
#define PREFETCH_TRACE_REDO_END(reader)				((void) 0)
#define PREFETCH_TRACE_END_OF_LOG(lsn)				((void) 0)
#define PREFETCH_TRACE_ERROR(edata)					((void) 0)

#endif							/* USE_PROTOCOL_TRACE && !FRONTEND */

#endif							/* PREFETCH_TRACE_H */
