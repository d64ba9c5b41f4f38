"""The `nestreport` command."""

from nestreport.cli.app import main

__all__ = ["main"]
