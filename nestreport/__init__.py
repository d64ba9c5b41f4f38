"""Nested cross-validation from R-style formulas, with a methods report of what ran."""

__version__ = "0.1.0"
