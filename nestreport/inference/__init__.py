"""Estimates, intervals, comparisons and diagnostics, from outer predictions alone."""
