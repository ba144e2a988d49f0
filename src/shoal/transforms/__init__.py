"""Functions of functions: they trace array code once, and run it many times."""
