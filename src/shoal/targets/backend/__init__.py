"""Targets from other packages: their stable contract, and its adapter to `Target`."""
