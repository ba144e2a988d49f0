"""Identifiers that recall the user's names, and that no compiler gives a meaning of its own."""

import re
from collections import Counter

_LONGEST_STEM = 48  # a driver may name a file after a kernel
_ENTRY_PREFIX = "shoal_"


def _stem(name: str) -> str:
    """Lower-case ASCII, as the compilers' macros are upper-case or start with an underscore."""
    plain = re.sub("[^a-z0-9]+", "_", name.lower())[:_LONGEST_STEM].strip("_")
    return f"v{plain}" if plain[:1].isdigit() else plain


def entry_point_name(hint: str) -> str:
    return _ENTRY_PREFIX + (_stem(hint) or "kernel")


class Names:
    """Each is `v7` or ends as in `image_0`, which no keyword, built-in or helper of ours does."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def fresh(self, hint: str = "") -> str:
        plain = _stem(hint)
        if plain.startswith(_ENTRY_PREFIX):  # WGSL's arrays share a scope with the entry point
            plain = f"v{plain}"
        count = self._counts[plain]
        self._counts[plain] += 1
        return f"{plain}_{count}" if plain else f"v{count}"
