"""Gives an error that was found late the line that caused it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from shoal.graph.capture import Capture
from shoal.graph.site import GuardSite, Site, describe
from shoal.targets.failures import LateError


def sites_of(captured: Capture) -> dict[int, Site]:
    """By entry. Of equal computations, the first to be captured speaks for all.

    A slice is recorded with no line, and takes its first reader's.
    """
    sites: dict[int, Site] = {}
    for node, position in reversed(captured.positions.items()):
        if site := node.site or sites.get(position):
            sites[position] = site
            for arg in () if isinstance(site, GuardSite) else node.args:
                if not arg.site and arg.args and arg in captured.positions:
                    sites[captured.positions[arg]] = site
    return sites


def blamed(late: LateError, sites: Mapping[int, Site]) -> Exception:
    site = sites.get(late.entry)
    return located(site.error if isinstance(site, GuardSite) else late.error, site)


@contextmanager
def blaming(sites: Mapping[int, Site]) -> Iterator[None]:
    try:
        yield
    except LateError as late:
        raise blamed(late, sites) from None


def located(error: Exception, site: Site | None) -> Exception:
    place = f"written at {describe(site)}"
    try:
        return type(error)(f"{error}\n  {place}")
    except TypeError:  # a backend's own kind of error, which takes other arguments
        error.add_note(place)
        return error
