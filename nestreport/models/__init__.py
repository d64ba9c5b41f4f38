"""Kinds of model. `solvers` holds the numerics."""
