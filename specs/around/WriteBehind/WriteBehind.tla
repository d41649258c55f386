----------------------------- MODULE WriteBehind -----------------------------
(***************************************************************************)
(* The WAL producer writes dirty buffers that replay is about to evict.    *)
(*                                                                         *)
(* It then has the duties of the bgwriter, in a process that was made to   *)
(* read.  There is one block, whose relation redo drops and creates again  *)
(* under the same name.  A page is known by the last record that changed   *)
(* it, and a file by the record that created it.                           *)
(*                                                                         *)
(* Assumed:                                                                *)
(*  - The server is a standby, so that minRecoveryPoint matters.           *)
(*                                                                         *)
(* Left out:                                                               *)
(*  - The claim on the IO, and other writers: see WriteCombine.            *)
(*  - Why a truncation must wait for the pin: see Seams.                   *)
(*  - Sync requests and power cuts: see Durability.                        *)
(*  - The ring of records: see PipelineRedo.                               *)
(***************************************************************************)
EXTENDS Naturals

CONSTANT MaxRecords

VARIABLES
    replayed,   \* replayEndRecPtr
    minRec,     \* minRecoveryPoint
    file,       \* the file that has the name, or None
    onDisk,     \* the page in that file, or None
    buffer,     \* the page in the pool, or None
    dirty,
    leased,     \* whether the producer has a lease
    queued,     \* whether a record that it has decoded will create a file
    mustClose,  \* whether it has decoded one since it last closed its files
    pc,         \* of the producer, which has the buffer pinned and share-locked unless "idle"
    descriptor  \* the file that it has open, or None

server == <<replayed, file, leased, queued, mustClose>>
producer == <<pc, descriptor>>
vars == <<server, minRec, onDisk, buffer, dirty, producer>>

None == 0

-----------------------------------------------------------------------------
(* The properties *)

\* After a crash, the standby lets no query in before it has replayed all that is in its files.
MinRecCoversFile == onDisk <= minRec

\* A buffer that is clean can be evicted without loss.
CleanPageIsInFile == (buffer # None /\ ~dirty) => onDisk = buffer

-----------------------------------------------------------------------------
(* The decisions *)

\* It is not InRecovery while it writes, so XLogFlush advances minRecoveryPoint.
AdvancesMinRec == TRUE
\* Having decoded a creation, it writes nothing until that is replayed and its files are closed.
MayWrite == ~mustClose
MayClose == ~queued
\* It closes its files at the end of each lease.
OpenAfterLease == None
\* A buffer stays dirty if its write fails.
DirtyAfterError == dirty

-----------------------------------------------------------------------------
Init ==
    /\ replayed = 1 /\ minRec = 1 /\ file = 1 /\ onDisk = None /\ buffer = None /\ dirty = FALSE
    /\ leased = FALSE /\ queued = FALSE /\ mustClose = FALSE
    /\ pc = "idle" /\ descriptor = None

(* The startup process.  A change waits for the producer's lock, and a drop for its pin. *)

Replay == replayed < MaxRecords /\ replayed' = replayed + 1 /\ UNCHANGED <<minRec, leased, producer>>

Change ==
    /\ file # None /\ pc = "idle" /\ Replay
    /\ buffer' = replayed' /\ dirty' = TRUE /\ UNCHANGED <<file, onDisk, queued, mustClose>>

Drop ==
    /\ file # None /\ pc = "idle" /\ Replay
    /\ buffer' = None /\ dirty' = FALSE /\ file' = None /\ onDisk' = None /\ UNCHANGED <<queued, mustClose>>

Create ==
    /\ file = None /\ (leased => queued) /\ Replay
    /\ file' = replayed' /\ UNCHANGED <<onDisk, buffer, dirty>>
    /\ queued' = FALSE /\ UNCHANGED mustClose

Grant ==
    /\ ~leased /\ leased' = TRUE
    /\ UNCHANGED <<replayed, file, queued, mustClose, minRec, onDisk, buffer, dirty, producer>>

(* The producer: ProduceRecords, PrepareBuffers, CleanReusableBuffer and ServeLease. *)

Between == leased /\ pc = "idle" /\ UNCHANGED <<replayed, file, leased, minRec, onDisk, buffer, dirty, pc>>

DecodeCreation == Between /\ queued' = TRUE /\ mustClose' = TRUE /\ UNCHANGED descriptor
Prefetch == Between /\ descriptor = None /\ descriptor' = file /\ UNCHANGED <<queued, mustClose>>
Close == Between /\ MayClose /\ mustClose' = FALSE /\ UNCHANGED queued /\ descriptor' = None

Pin ==
    /\ leased /\ pc = "idle" /\ dirty /\ MayWrite
    /\ pc' = "flush"
    /\ UNCHANGED <<server, minRec, onDisk, buffer, dirty, descriptor>>

Flush ==
    /\ pc = "flush" /\ pc' = "write"
    /\ minRec' = IF AdvancesMinRec /\ minRec < buffer THEN replayed ELSE minRec
    /\ UNCHANGED <<server, onDisk, buffer, dirty, descriptor>>

Done == pc' = "idle" /\ UNCHANGED <<minRec, buffer>>

\* A write through the descriptor of an unlinked file succeeds, and is lost.
Write ==
    /\ pc = "write" /\ Done /\ UNCHANGED server
    /\ descriptor' = IF descriptor = None THEN file ELSE descriptor
    /\ onDisk' = IF descriptor' = file THEN buffer ELSE onDisk
    /\ dirty' = FALSE

GiveBack ==
    /\ leased' = FALSE /\ queued' = FALSE /\ mustClose' = FALSE /\ descriptor' = OpenAfterLease
    /\ Done /\ UNCHANGED <<replayed, file, onDisk>>

Fail == pc = "write" /\ GiveBack /\ dirty' = DirtyAfterError
Yield == pc = "idle" /\ leased /\ GiveBack /\ UNCHANGED dirty

Next ==
    \/ Change \/ Drop \/ Create \/ Grant
    \/ DecodeCreation \/ Prefetch \/ Close \/ Pin \/ Flush \/ Write \/ Fail \/ Yield
Spec == Init /\ [][Next]_vars
=============================================================================
