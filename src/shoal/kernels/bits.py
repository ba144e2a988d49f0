"""Counts the bits of packed words, in the library's kernels and array code."""

from typing import Any

from shoal.kernels.functions import vectorize


@vectorize
def bit_count(word: Any) -> Any:
    """How many bits of a uint32 are set."""
    pairs = word - ((word >> 1) & 0x55555555)
    nibbles = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333)
    return (((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24
