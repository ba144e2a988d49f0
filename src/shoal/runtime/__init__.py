"""Evaluation, the cache of plans, compiled programs, and the tools that look inside them."""
