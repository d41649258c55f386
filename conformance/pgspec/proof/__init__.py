"""Inductive proofs: what is declared, and how Apalache and TLC check it. See docs/trust.md."""
