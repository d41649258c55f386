"""Reviews a patch: reads it, merges it with the trace points, builds it and runs scenarios."""
