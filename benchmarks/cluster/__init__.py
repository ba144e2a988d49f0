"""The `dask` target: its speed beside dask.array, its memory on large files, and a cost model."""
