"""The number in a name such as `opencl:1`."""

from collections.abc import Sequence

from shoal.errors import TargetUnavailableError


def check_number(api: str, index: int, names: Sequence[str]) -> None:
    """`names` are those of the API's devices, in order."""
    if not 0 <= index < len(names):
        choices = ", ".join(f"{api}:{n} ({name})" for n, name in enumerate(names))
        raise TargetUnavailableError(
            f"there is no {api}:{index}; use {choices}, or install the driver of another device"
        )
