"""Drivers turn behaviours of a spec into scripts. See docs/generated-scenarios.md."""
