"""The table of faults, and of which checks have caught each. See docs/faults.md."""
