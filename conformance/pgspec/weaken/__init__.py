"""Drops the guards of a spec one at a time, to see whether its properties notice."""
