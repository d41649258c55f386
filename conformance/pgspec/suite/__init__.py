"""Validates the traces that PostgreSQL's own tests leave."""
