"""`save` and `savez`. A path gets the whole new file or keeps the old one, whatever goes wrong."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from numpy.typing import ArrayLike, NDArray

from shoal.array import evaluation, operands, reading
from shoal.array.handle import Array, node_of
from shoal.array.loading import File


def save(file: File, arr: ArrayLike, allow_pickle: bool = False) -> None:
    """Evaluates an array and writes it as .npy, adding that suffix to a path that lacks it.

    A path that ends in .zarr, is a Zarr array or is in a Zarr group gets a Zarr array instead.
    Either is replaced atomically. On the `dask` target the workers write it, chunk by chunk. No
    array needs pickling, whatever `allow_pickle` permits.

    >>> import shoal as sh
    >>> import io
    >>> file = io.BytesIO()
    >>> sh.save(file, sh.arange(3) * 2)
    >>> file.getvalue()[1:6]
    b'NUMPY'
    """
    if isinstance(file, str | os.PathLike):
        from shoal.targets.files.zarr_folders import is_zarr

        if is_zarr(path := os.fspath(file)):
            return _save_zarr(path, arr)
        if (x := _distributed(arr)) is not None:
            return _stream_npy(path.removesuffix(".npy") + ".npy", x)
    values = _on_host("save", arr)
    with _opened(file, ".npy") as stream:
        _write(stream, values)


def savez(file: File, *args: ArrayLike, allow_pickle: bool = False, **kwds: ArrayLike) -> None:
    """Evaluates arrays together and writes them as .npz. Unnamed ones are arr_0, arr_1 and so on.

    >>> import shoal as sh
    >>> import io
    >>> file = io.BytesIO()
    >>> sh.savez(file, sh.arange(3), mask=sh.arange(3) > 0)
    >>> sorted(sh.load(io.BytesIO(file.getvalue())))
    ['arr_0', 'mask']
    """
    _save_archive("savez", file, args, kwds, is_compressed=False)


def savez_compressed(
    file: File, *args: ArrayLike, allow_pickle: bool = False, **kwds: ArrayLike
) -> None:
    """`savez`, with each array deflated.

    >>> import shoal as sh
    >>> import io
    >>> file = io.BytesIO()
    >>> sh.savez_compressed(file, zeros=sh.zeros(10_000))
    >>> len(file.getvalue()) < 1000
    True
    """
    _save_archive("savez_compressed", file, args, kwds, is_compressed=True)


def _save_archive(
    name: str, file: File, unnamed: tuple[Any, ...], named: dict[str, Any], is_compressed: bool
) -> None:
    import zipfile

    numbered = {f"arr_{n}": value for n, value in enumerate(unnamed)}
    if clashes := sorted(numbered.keys() & named.keys()):
        raise ValueError(f"{name}: {clashes[0]} is the name of an unnamed array; choose another")
    given = named | numbered
    evaluation.evaluate(*operands.arrays_within(list(given.values())))
    arrays = {key: _on_host(name, value) for key, value in given.items()}
    method = zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED
    with _opened(file, ".npz") as stream, zipfile.ZipFile(stream, "w", method) as archive:
        for key, values in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                _write(member, values)


def _distributed(value: Any) -> Array | None:
    is_ours = bool(operands.arrays_within(value))
    if is_ours and operands.shared_target("save", [value]).gateway:
        return operands.as_array("save", value)
    return None


def _stream_npy(path: str, x: Array) -> None:
    from shoal.runtime.streaming import stream
    from shoal.targets.files.npy import NpySink
    from shoal.targets.files.staging import staged

    with staged("save", path) as draft:
        stream(node_of(x), x._target, NpySink(draft, os.path.abspath(path), x.shape, x.dtype))


def _save_zarr(path: str, value: Any) -> None:
    from shoal.runtime.streaming import stream
    from shoal.targets.files.zarr_sink import replacing_zarr

    if (x := _distributed(value)) is not None:
        with replacing_zarr(path, x.shape, x.dtype) as sink:
            stream(node_of(x), x._target, sink)
    else:
        values = _on_host("save", value)
        with replacing_zarr(path, values.shape, values.dtype) as sink:
            sink.write_all(values)


def _on_host(name: str, value: Any) -> NDArray[Any]:
    if isinstance(value, Array) or operands.arrays_within(value):
        return reading.shared(operands.as_array(name, value))
    return operands.to_host(name, value, None)


def _write(stream: IO[bytes], values: NDArray[Any]) -> None:
    from numpy.lib import format

    format.write_array(stream, values, allow_pickle=False)


@contextmanager
def _opened(file: File, suffix: str) -> Iterator[IO[bytes]]:
    from shoal.targets.files.staging import replacing

    if not isinstance(file, str | os.PathLike):
        yield file
        return
    with replacing("save", os.fspath(file).removesuffix(suffix) + suffix) as stream:
        yield stream
