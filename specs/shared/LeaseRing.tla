----------------------------- MODULE LeaseRing ------------------------------
(***************************************************************************)
(* A lease on the read position and the ring that it fills, as one value   *)
(* `l`, with its primitives and its safety properties.                     *)
(*                                                                         *)
(*   none --Grant--> granted --Accept--> accepted --Yield--> yielded       *)
(*                                                                         *)
(* Exit takes granted or accepted to yielded, and Resume takes yielded to  *)
(* none.  Decode and Take are local to a process; each other primitive is  *)
(* done under the pipeline's spinlock.  A position in the ring only grows. *)
(* It counts records in a model, and bytes in a trace.                     *)
(***************************************************************************)
EXTENDS Integers

Lease(state, tli, start, limit) ==
    [state     |-> state,
     tli       |-> tli,     \* whose file is to be read
     limit     |-> limit,   \* the LSN at which the last record may end
     revoked   |-> FALSE,
     decoded   |-> start,   \* producer.inserted
     published |-> start,
     taken     |-> start,   \* consumer.taken
     released  |-> start]

NoLease == Lease("none", 0, 0, 0)

Held(l) == l.state # "none"

(* The startup process's primitives *)

CanGrant(l) == l.state = "none"
Grant(tli, start, limit) == Lease("granted", tli, start, limit)

Take(l, position) == [l EXCEPT !.taken = position]

Release(l, position) == [l EXCEPT !.released = position]

Revoke(l) == IF Held(l) THEN [l EXCEPT !.revoked = TRUE] ELSE l

CanResume(l) == l.state = "yielded"
Resume == NoLease

(* The producer's primitives *)

CanAccept(l) == l.state = "granted"
Accept(l) == [l EXCEPT !.state = "accepted"]

Decode(l, position) == [l EXCEPT !.decoded = position]

Publish(l, position) == [l EXCEPT !.published = position]

Yield(l) == [l EXCEPT !.state = "yielded", !.published = l.decoded]

\* An exit publishes nothing, so the batch in progress is lost.
Exit(l) == IF l.state \in {"granted", "accepted"} THEN [l EXCEPT !.state = "yielded"] ELSE l

(* Properties *)

SingleReader(l, startupReads, producerReads) ==
    /\ startupReads => ~Held(l)
    /\ producerReads => l.state = "accepted"

\* A record in the ring ends at `lsn`, and the WAL is on disk up to `flushed`.
WithinLease(l, lsn, flushed) == lsn <= l.limit /\ lsn <= flushed

\* The startup process is done with the slots before the position `needed`.
SlotStable(l, needed, capacity) ==
    Held(l) => l.taken <= l.published /\ l.decoded - needed <= capacity
=============================================================================
