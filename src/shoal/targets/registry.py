"""Finds targets by name, through the `shoal.targets` entry point group."""

import contextlib
import functools
import importlib
import itertools
import numbers
import operator
import os
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from shoal.errors import TargetUnavailableError
from shoal.targets.forks import new_lock
from shoal.targets.interface import Target, entered_targets

if TYPE_CHECKING:
    from shoal.targets.backend.contract import Backend

ENTRY_POINT_GROUP = "shoal.targets"
# Reading every package's entry points takes tens of milliseconds, so these skip it.
_BUILT_IN = {
    "cpu": "shoal.targets.cpu:CpuTarget",
    "reference": "shoal.targets.reference:ReferenceTarget",
    "cuda": "shoal.targets.cuda:open_target",
    "opencl": "shoal.targets.opencl:OpenclTarget",
    "webgpu": "shoal.array.graphics.target:open_target",
    "fpga": "shoal.targets.fpga.target:FpgaTarget",
    "dask": "shoal.targets.dask.target:DaskTarget",
}
_NUMBERED = ("cuda", "opencl", "webgpu")

# `os.environ.get` takes a microsecond to miss, on each call that makes an array. Its dict does not.
_environment: dict[Any, Any] = getattr(os.environ, "_data", os.environ)  # type: ignore[arg-type]
_VARIABLE = os.environ.encodekey("SHOAL_TARGET")

_instances: dict[tuple[Any, ...], Target] = {}
# A program may make any number of executors, streams, queues or backends. The targets of all but
# the latest are kept only while something else uses them.
_MAX_KEPT_FOR_OBJECTS = 16
_PLAIN_OPTIONS = (str, numbers.Number, tuple)
_retired: weakref.WeakValueDictionary[tuple[Any, ...], Target] = weakref.WeakValueDictionary()
_lock = new_lock()


@functools.cache
def _registered() -> dict[str, str]:
    from importlib.metadata import entry_points

    found = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return {**_BUILT_IN, **found, **_BUILT_IN}


def names() -> list[str]:
    return list(_registered())


def _factory(name: str) -> Callable[..., Any]:
    path = _BUILT_IN.get(name) or _registered().get(name)
    if path is None:
        raise ValueError(f"target: no target is named {name!r}; use {' or '.join(_registered())}")
    module, _, attribute = path.partition(":")
    try:
        factory: Callable[..., Any] = operator.attrgetter(attribute.partition("[")[0].strip())(
            importlib.import_module(module.strip())
        )
    except ImportError as error:
        raise TargetUnavailableError(
            f"the {name} target cannot be imported ({error}); install {error.name or module}"
        ) from error
    except (Exception, SystemExit) as error:
        if name in _BUILT_IN:
            raise
        raise _broken(name, error) from error
    return factory


def _opened(name: str, options: dict[str, Any]) -> Target:
    factory = _factory(name)
    if name in _BUILT_IN:
        built_in: Target = factory(**options)
        return built_in
    try:
        index = options.get("index")
        found = _adapted(f"{name}:{index}" if index else name, factory(**options))
        if not isinstance(found, Target):
            raise TypeError(f"it made {found!r}, which is not a shoal.extend.Backend")
        for attribute, kind in (("name", str), ("description", str), ("memory", numbers.Real)):
            if not isinstance(value := getattr(found, attribute), kind):
                raise TypeError(f"its {attribute} is {value!r}")
    except TargetUnavailableError:
        raise
    except (Exception, SystemExit) as error:
        if options and isinstance(error, TypeError | ValueError):  # the caller's mistake
            raise
        raise _broken(name, error) from error
    return found


def _adapted(name: str, made: object) -> object:
    """A backend's target. Anything else stays as it is."""
    from shoal.targets.backend.contract import Backend
    from shoal.targets.backend.target import BackendTarget

    return BackendTarget(name, made) if isinstance(made, Backend) else made


def _broken(name: str, error: BaseException) -> TargetUnavailableError:
    return TargetUnavailableError(
        f"the {name} target's entry point, {_registered()[name]}, is broken "
        f"({type(error).__name__}: {error}); update or uninstall the package that has it"
    )


def _unregistered(backend: object) -> Target:
    key = (id(backend),)  # which stays its own, since the target holds it
    with _lock:
        found = _known(key) or _adapted(type(backend).__name__.lower(), backend)
        if not isinstance(found, Target):
            raise TypeError(f"target: expected a target's name, not {backend!r}")
        return _keep(key, found)


def _known(key: tuple[Any, ...]) -> Target | None:
    return _instances.get(key) or _retired.get(key)


def _keep(key: tuple[Any, ...], found: Target) -> Target:
    if key not in _instances:
        _instances[key] = found
        for old in [*filter(_names_an_object, _instances)][:-_MAX_KEPT_FOR_OBJECTS]:
            _retired[old] = _instances.pop(old)
    return found


def _names_an_object(key: tuple[Any, ...]) -> bool:
    return not isinstance(key[0], str) or not all(isinstance(v, _PLAIN_OPTIONS) for _, v in key[1:])


def target(name: "str | Target | Backend", **options: Any) -> Target:
    """The target with this name and these options. Asking twice gives the same object.

    >>> import shoal as sh
    >>> sh.target("cpu", threads=1).name
    'cpu'
    """
    if isinstance(name, Target) and not options:
        return name
    if not isinstance(name, str) and not options:
        return _unregistered(name)
    if not isinstance(name, str):
        raise TypeError(f"target: expected a target's name, not {name!r}")
    kind, _, number = name.partition(":")
    if number and not number.isdecimal():
        raise ValueError(
            f"target: {name!r} should be a name, or a name and a number as in 'cuda:1'"
        )
    if number and int(number):
        if kind in _BUILT_IN and kind not in _NUMBERED:
            raise TargetUnavailableError(f"there is one {kind} target; use {kind!r}, not {name!r}")
        options["index"] = int(number)
    for option, value in options.items():
        if isinstance(value, list | dict | set):  # which could not be part of the key
            raise TypeError(f"target: {option} is {value!r}, which can change; give a tuple")
    key = (kind, *sorted(item for item in options.items() if item[1] is not None))
    with _lock:
        return _instances.get(key) or _keep(key, _retired.get(key) or _opened(kind, options))


def instances() -> list[Target]:
    """Those that have been asked for, the earliest first."""
    with _lock:
        return list(dict.fromkeys([*_retired.values(), *_instances.values()]))


def resolve(device: str | Target | None) -> Target:
    """What a `device=` argument means; None is wherever new arrays go."""
    if device is not None:
        return target(device)
    entered = entered_targets.get()
    if entered:
        return entered[-1]
    name = _environment.get(_VARIABLE)
    return (not name and _instances.get(("cpu",))) or target(os.fsdecode(name or "cpu"))


def home_of(array: Any, preferred: Target) -> Target | None:
    """The target that can read another library's array in place, if it is in a device's memory."""
    from shoal.targets.cuda.arrays import DLPACK_CUDA, device_of

    if (index := device_of(array)) is None:
        return None
    is_there = preferred.exchange and preferred.exchange.device == (DLPACK_CUDA, index)
    return preferred if is_there else target(f"cuda:{index}")


def cluster_of(array: Any) -> Target:
    """The target for a `dask.array`."""
    from shoal.targets.dask import dask_arrays

    return dask_arrays.home_of(array)


def survey() -> dict[str, Target | TargetUnavailableError]:
    """Every known name, with its target or the reason that it does not work here."""
    found: dict[str, Target | TargetUnavailableError] = {}
    for name in _registered():
        try:
            found[name] = opened = target(name)
            opened.check_can_run()
        except TargetUnavailableError as error:
            found[name] = error
            continue
        except Exception as error:
            if name in _BUILT_IN:
                raise
            found[name] = _broken(name, error)
        with contextlib.suppress(TargetUnavailableError):  # which ends the numbers
            for number in itertools.count(1) if name in _NUMBERED else ():
                found[f"{name}:{number}"] = target(f"{name}:{number}")
    return found


def targets() -> list[Target]:
    """The targets that work here.

    >>> import shoal as sh
    >>> [t.name for t in sh.targets()][:2]
    ['cpu', 'reference']
    """
    return [found for found in survey().values() if isinstance(found, Target)]
