"""Gives an error that was found late the line that caused it."""

from collections.abc import Mapping
from types import CodeType
from typing import NamedTuple

from shoal.graph.capture import Capture
from shoal.graph.site import Site, describe
from shoal.targets.failures import LateError


class FiniteCheck(NamedTuple):
    """The site of a CHECK that fails if the operation written there makes a NaN or infinity."""

    code: CodeType
    offset: int


def non_finite(site: Site) -> FloatingPointError:
    return FloatingPointError(
        "check_finite: this operation made a NaN or an infinity from finite operands\n"
        f"  written at {describe(site)}"
    )


def sites_of(captured: Capture) -> dict[int, Site]:
    """By entry. Of equal computations, the first to be captured speaks for all."""
    positions = reversed(captured.positions.items())
    return {position: node.site for node, position in positions if node.site}


def blamed(late: LateError, sites: Mapping[int, Site]) -> Exception:
    site = sites.get(late.entry)
    if isinstance(site, FiniteCheck):
        return non_finite(site)
    return type(late.error)(f"{late.error}\n  written at {describe(site)}")
