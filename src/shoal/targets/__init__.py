"""Where graphs run: the `Target` interface and its implementations."""
