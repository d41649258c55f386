"""The prefetch calls of recovery, on stock PostgreSQL and with our series."""
