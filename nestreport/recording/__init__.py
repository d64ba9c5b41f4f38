"""A finished run, written down as a record."""
