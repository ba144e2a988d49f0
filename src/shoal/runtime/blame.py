"""Gives an error that was found late the line that caused it."""

from collections.abc import Mapping

from shoal.graph.capture import Capture
from shoal.graph.site import Site, describe
from shoal.targets.failures import LateError


def sites_of(captured: Capture) -> dict[int, Site]:
    """By entry. Of equal computations, the first to be captured speaks for all."""
    positions = reversed(captured.positions.items())
    return {position: node.site for node, position in positions if node.site}


def blamed(late: LateError, sites: Mapping[int, Site]) -> Exception:
    return type(late.error)(f"{late.error}\n  written at {describe(sites.get(late.entry))}")
