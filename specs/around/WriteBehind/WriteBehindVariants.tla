------------------------- MODULE WriteBehindVariants -------------------------
(* What the manifest substitutes for the decisions; and a witness. *)
EXTENDS WriteBehind

No == FALSE
Yes == TRUE
StillOpen == descriptor

WritesToASecondFile == file > 1 /\ onDisk # None
=============================================================================
