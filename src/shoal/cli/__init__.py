"""The `shoal` command."""

from shoal.cli.commands import main

__all__ = ["main"]
