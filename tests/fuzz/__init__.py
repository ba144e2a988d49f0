"""The differential fuzzer behind `make fuzz`.

A case prints as a script that raises if Shoal is wrong. `supervisor` has a `worker` process run
such scripts, and shrinks one that fails by trying the case's `simpler()` forms.
"""
