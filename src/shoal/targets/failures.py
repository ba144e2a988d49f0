"""Errors that show only when a kernel runs."""


class LateError(Exception):
    """`error` arose in this entry of the graph. The runtime raises it, with the user's line."""

    def __init__(self, entry: int, error: Exception) -> None:
        super().__init__(entry, error)
        self.entry, self.error = entry, error


def out_of_bounds(index: int, extent: int) -> IndexError:
    return IndexError(f"indexing: index {index} is out of bounds for an axis of length {extent}")
