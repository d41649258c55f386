"""Throwaway PostgreSQL servers, for scenarios and benchmarks."""

from pgspec.server.abilities import Abilities, Skipped
from pgspec.server.lab import Lab, open_lab
from pgspec.server.node import Misbehaved, Node, Settings

__all__ = ["Abilities", "Lab", "Misbehaved", "Node", "Settings", "Skipped", "open_lab"]
