"""Errors that depend on an array's values, which may be traced."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from shoal.array import operands, recording
from shoal.array.handle import Array, node_of, wrap
from shoal.graph.guards import guarded
from shoal.graph.site import current_site
from shoal.runtime.blame import located
from shoal.runtime.finiteness import MADE_NON_FINITE
from shoal.runtime.growth import inspector

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def is_traced(*values: Any) -> bool:
    return any(node_of(x).is_traced for x in operands.arrays_within(values))


def failing_late(is_bad: Array, error: Exception, value: Array) -> Array:
    """`value`, but computing it raises where `is_bad`, which is 0-d or of its shape, holds."""
    return wrap(guarded(node_of(value), node_of(is_bad), error), value._target)


def unless(is_bad: Array, error: Exception, value: Array) -> Array:
    """`value`, unless any of `is_bad` holds. That raises now, or if it is traced when it is run."""
    if is_traced(is_bad):
        return failing_late(is_bad.any(), error, value)
    if is_bad.any():
        raise error
    return value


def checked_as_one(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that may make a NaN or an infinity, and then discard it.

    `check_finite` looks only at its arguments and results, and not at each of its steps.
    """

    @functools.wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> Any:
        if inspector.get() is None:
            return function(*args, **options)
        token = inspector.set(None)
        try:
            return _checked(function(*args, **options), (*args, *options.values()))
        finally:
            inspector.reset(token)

    return call


def _checked(result: Any, given: Sequence[Any]) -> Any:
    if isinstance(result, tuple):
        return tuple([_checked(each, given) for each in result])
    if not isinstance(result, Array) or result.dtype.kind not in "fc":
        return result
    has_failed = ~recording.unary("isfinite", result).all()
    for value in given:
        if arrays := operands.arrays_within(value):
            for x in arrays:
                has_failed = has_failed & recording.unary("isfinite", x).all()
        elif (host := np.asarray(value)).dtype.kind in "fc" and not np.isfinite(host).all():
            return result
    error = FloatingPointError(MADE_NON_FINITE)
    if is_traced(has_failed):
        return failing_late(has_failed, error, result)
    if has_failed:
        raise located(error, current_site())
    return result
