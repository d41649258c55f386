"""Scenarios made from a spec's behaviours, and reproducers. See docs/generated-scenarios.md."""

from pgspec.generate.driver import has_driver
from pgspec.generate.plan import Coverage, Plan, named, scenarios
from pgspec.generate.reproducer import Reproduction, reproduce, reproduce_variant

__all__ = [
    "Coverage",
    "Plan",
    "Reproduction",
    "has_driver",
    "named",
    "reproduce",
    "reproduce_variant",
    "scenarios",
]
