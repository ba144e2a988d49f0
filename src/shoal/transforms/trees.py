"""Nested tuples, lists, dicts and named tuples, taken apart into leaves and put together again."""

from collections.abc import Hashable, Iterator
from typing import Any, TypeAlias

# None for a leaf; otherwise the container's type, its keys if it is a dict, and its children.
Structure: TypeAlias = "tuple[type, tuple[Hashable, ...] | None, tuple[Structure, ...]] | None"


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return kind, None, tuple([flatten(child, leaves) for child in tree])
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple([flatten(child, leaves) for child in tree.values()])
    leaves.append(tree)
    return None


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, branches = structure
    children = [unflatten(branch, leaves) for branch in branches]
    if keys is not None:
        return dict(zip(keys, children))
    return kind(children) if kind is tuple or kind is list else kind(*children)


def count_leaves(structure: Structure) -> int:
    return 1 if structure is None else sum(map(count_leaves, structure[2]))
