"""Writes docs/api.md from the public functions' signatures and docstrings. `make docs` runs it."""

import importlib
import inspect
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import shoal

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
_PREAMBLE = """\
# API reference

`make docs` builds this page from the docstrings, so edit those. Their examples run as tests, and
assume `import shoal as sh`.
"""
# A section's title, and the modules or packages whose functions it holds.
_SECTIONS = {
    "The array": "array.handle",
    "Creating arrays": "array.creation array.progressions array.grids",
    "Dtypes and inspection": "array.data_types array.inspection",
    "Element-wise functions": "array.ufuncs array.elementwise array.closeness array.error_state",
    "Reductions": "array.reductions array.moments array.nan_reductions",
    "Statistics and sets": "statistics",
    "Shapes and views": "array.shaping array.orientation array.joining array.stacking",
    "Shifts and boundaries": "array.boundaries signal.sequences",
    "Files and other libraries": "array.loading array.saving array.dlpack",
    "Evaluating": "array.evaluation array.background array.hints runtime",
    "Indexing, scans, sorting and products": "array",
    "Programs": "transforms",
    "Kernels": "kernels",
    "Targets": "targets",
    "Errors": "errors",
}
_IMPORTED_BY_NAME = ("extend", "testing")
_OTHER = "Other functions"
_UFUNC_OPTIONS = ", out=None, *, where=True, dtype=None, casting='same_kind'"
_NOTES = {
    "Element-wise functions": "`...` stands for NumPy's options: "
    f"`{_UFUNC_OPTIONS.removeprefix(', ')}`. Those with two operands have the method `outer`."
}


def build() -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    synonyms, constants, namespaces = [], [], []
    for name in shoal.__all__:
        value: Any = getattr(shoal, name)
        if isinstance(value, ModuleType):
            namespaces.append(name)
        elif not (callable(value) and value.__module__.startswith("shoal")):
            constants.append(f"`{name}`")
        elif value.__name__ != name and vars(shoal).get(value.__name__) == value:
            synonyms.append(f"| `{name}` | `{value.__name__}` |")
        else:
            sections[_section_of(value)] += _entry(name, value)
    for namespace in [*namespaces, *shoal._LIBRARIES, *_IMPORTED_BY_NAME]:
        module = importlib.import_module(f"shoal.{namespace}")
        for name in module.__all__:
            title = f"`{'shoal' if namespace in _IMPORTED_BY_NAME else 'sh'}.{namespace}`"
            sections[title] += _entry(f"{namespace}.{name}", getattr(module, name))
    sections["Constants and dtypes"] = [", ".join(constants)]
    sections["Synonyms"] = ["\n".join(["| Name | Same as |", "|---|---|", *synonyms])]
    blocks = [_PREAMBLE.rstrip()]
    for title in dict.fromkeys([*_SECTIONS, *sections]):
        blocks += [f"## {title}", *filter(None, [_NOTES.get(title)]), *sections[title]]
    return "\n\n".join(blocks) + "\n"


def _section_of(value: Any) -> str:
    for title, modules in _SECTIONS.items():
        if any(f"{value.__module__}.".startswith(f"shoal.{name}.") for name in modules.split()):
            return title
    return _OTHER


def _entry(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, ModuleType):
        for member in value.__all__:
            yield from _entry(f"{name}.{member}", getattr(value, member))
        return
    yield f"### `{name}{'' if inspect.isclass(value) else _parameters(value)}`"
    for paragraph in (inspect.getdoc(value) or "").split("\n\n"):
        if paragraph.startswith(">>>"):
            example = paragraph.removeprefix(">>> import shoal as sh\n")
            paragraph = f"```pycon\n{example}\n```"
        yield paragraph
    if inspect.isclass(value) and not issubclass(value, Exception):
        yield from _members(value)


def _members(kind: type) -> Iterator[str]:
    rows = []
    for name, member in inspect.getmembers(kind):
        if name.startswith(("_", "test_")) or member is getattr(tuple, name, None):
            continue
        if name not in getattr(kind, "_documented", [name]):
            continue
        if callable(member) or isinstance(member, property):
            call = _parameters(member, skip=1) if callable(member) else ""
            summary = (member.__doc__ or "").partition("\n")[0]
            rows.append(f"| `{name}{call}` | {summary} |")
    if rows:
        yield "\n".join(["| Member | Notes |", "|---|---|", *rows])


def _parameters(function: Any, skip: int = 0) -> str:
    """Without annotations, whose text depends on the versions of Python and NumPy."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return str(bare).replace("<class '", "").replace("'>", "").replace(_UFUNC_OPTIONS, ", ...")


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")
