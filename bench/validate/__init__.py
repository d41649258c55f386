"""How quickly traces of real servers are validated."""
