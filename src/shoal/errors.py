"""The errors that are Shoal's own. Misuse raises what NumPy raises."""


class ShoalError(Exception):
    """The base of every error that has no counterpart in NumPy."""


class TargetUnavailableError(ShoalError):
    """A target cannot run here. The message says what to install."""


class UnsupportedError(ShoalError):
    """A target cannot perform an operation. The message names the operation, dtype and target."""


class KernelError(ShoalError):
    """A kernel function cannot be compiled. The message quotes the line."""
