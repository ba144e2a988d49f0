"""Graph to plan: chunks, halos and groups. Nothing here imports Dask. `planner.py` is the entry."""
