"""Dtypes, the table of operations, and nodes. Nothing here knows of loops or targets."""
