"""Which paths are Zarr's. This needs no zarr package, and so imports none until asked."""

import json
import os
from typing import Any, NamedTuple

from shoal.errors import TargetUnavailableError


class Metadata(NamedTuple):
    version: int
    is_array: bool  # or a group
    is_consolidated: bool = False  # a group that holds a copy of its members' metadata


def metadata_of(folder: str) -> Metadata | None:
    try:
        with open(os.path.join(folder, "zarr.json"), "rb") as file:
            fields = json.load(file)
        if fields["node_type"] in ("array", "group"):
            is_consolidated = bool(fields.get("consolidated_metadata"))
            return Metadata(3, fields["node_type"] == "array", is_consolidated)
    except (OSError, ValueError, KeyError, TypeError):
        pass
    if os.path.isfile(os.path.join(folder, ".zarray")):
        return Metadata(2, True)
    if os.path.isfile(os.path.join(folder, ".zgroup")):
        return Metadata(2, False, os.path.isfile(os.path.join(folder, ".zmetadata")))
    return None


def is_zarr(path: str) -> bool:
    """By its suffix, by its metadata, or as a member of a group."""
    path = os.path.abspath(path)
    if path.lower().endswith(".zarr") or (os.path.isdir(path) and metadata_of(path)):
        return True
    if path.lower().endswith((".npy", ".npz")) or os.path.isfile(path):
        return False
    parent = metadata_of(os.path.dirname(path))
    return parent is not None and not parent.is_array


def version_to_save(path: str) -> int:
    """That of the array or the group that is there, else 3. Raises if `path` must be kept."""
    path = os.path.realpath(path)
    found = metadata_of(path)
    is_vacant = not os.path.exists(path) or (os.path.isdir(path) and not os.listdir(path))
    if not is_vacant and not (found and found.is_array):
        what = "a Zarr group" if found else "a folder" if os.path.isdir(path) else "a file"
        raise FileExistsError(
            f"save: {path!r} is {what}, and only a Zarr array is ever replaced by one; choose "
            f"another path{', such as one inside it' if found else ', or remove it'}"
        )
    folder = path
    while folder != (folder := os.path.dirname(folder)) and (above := metadata_of(folder)):
        if above.is_array:
            raise ValueError(f"save: {path!r} is inside a Zarr array; choose another path")
        if above.is_consolidated:
            raise ValueError(
                f"save: the group {folder!r} has consolidated metadata, which would no longer "
                "describe its arrays; save outside it"
            )
        found = found or above
    return found.version if found else 3


def package(name: str) -> Any:
    try:
        import zarr
    except ImportError as error:
        raise TargetUnavailableError(
            f"{name}: Zarr arrays need the zarr package ({error}); pip install zarr, or "
            '"shoal[dask]"'
        ) from None
    return zarr
