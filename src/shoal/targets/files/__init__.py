"""Arrays on disk, which any process that sees their path can read or write a box at a time."""
