"""Loads too heavy for the tests. Each module has a `check()` that raises or returns its figures."""
