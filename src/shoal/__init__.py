"""NumPy-style array code, fused and compiled at run time, on every core with SIMD.

>>> import shoal as sh
>>> x = sh.asarray([1.0, 2.0, 3.0, 4.0])
>>> smooth = (sh.shift(x, -1) + x + sh.shift(x, 1)) / 3  # nothing has run
>>> sh.to_numpy(smooth)
array([1.33333333, 2.        , 3.        , 3.66666667])
"""

import sys as _sys
import typing as _typing
from importlib import import_module as _import
from types import ModuleType as _Module

# They are not in `__all__`, where two would hide standard modules.
_LIBRARIES = ("ndimage", "plot", "random", "signal", "sparse", "special", "vision")

if _typing.TYPE_CHECKING:
    from shoal import ndimage, plot, random, signal, sparse, special, vision  # noqa: F401
    from shoal.namespace import *  # noqa: F403
    from shoal.namespace import __all__ as __all__


def _namespace() -> _Module:
    try:
        return _import("shoal.namespace")
    except BaseException:  # such as Ctrl-C; the next use starts again
        if "shoal.array" not in _sys.modules:  # its modules import each other, so keep none
            for name in [name for name in list(_sys.modules) if name.startswith("shoal.array.")]:
                del _sys.modules[name]
        raise


def _exports() -> list[str]:
    """Binds the public names, apart from the few that are imported one by one."""
    if "__all__" not in globals():
        found = vars(_namespace())
        if "__all__" not in found:  # it is the one that is asking, for a subpackage
            return []
        globals().update({name: found[name] for name in found["__all__"] if name in found})
        globals()["__all__"] = found["__all__"]
    return __all__


def __getattr__(name: str) -> _typing.Any:
    # Before any library, so that threads queue for one import and never meet in a cycle of them.
    is_probe = name.startswith("_") and not name.startswith(("__all__", "__array_"))
    exports = [] if is_probe else _exports()
    if name in _LIBRARIES:
        return _import(f"shoal.{name}")
    if name in exports and name not in globals():
        home = "signal.sequences" if name in ("convolve", "correlate") else "statistics"
        globals()[name] = getattr(_import(f"shoal.{home}"), name)
    if name in globals():
        return globals()[name]
    raise AttributeError(f"module 'shoal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_exports(), *globals(), *_LIBRARIES})


class _Package(_Module):
    """`array` and `targets` are functions. Reach the subpackages of those names with `from`."""

    @property
    def __dict__(self) -> dict[str, _typing.Any]:  # type: ignore[override]
        """So that `vars(shoal)` has the public names, even before one is used."""
        _exports()
        return globals()

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in ("array", "targets") and isinstance(value, _Module)):
            super().__setattr__(name, value)


_sys.modules[__name__].__class__ = _Package
