"""Gives an error that was found late the line that caused it."""

from collections.abc import Mapping

from shoal.graph.capture import Capture
from shoal.graph.site import FiniteCheck, RangeCheck, Site, describe
from shoal.targets.failures import LateError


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
    if isinstance(site, RangeCheck):
        return OverflowError(
            "a loop's integer is out of bounds for the dtype of the array that it meets; convert "
            f"the array with astype\n  written at {describe(site)}"
        )
    return type(late.error)(f"{late.error}\n  written at {describe(site)}")
