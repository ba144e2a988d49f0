"""The `dask` target: plans that are cut into chunks, and run by the workers of a cluster."""
