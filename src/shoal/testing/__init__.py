"""The conformance suite: what every target must do. It needs pytest, from `shoal[testing]`.

Subclass `TargetSuite` in a test file, or run `python -m shoal.testing NAME`.
"""

try:
    import pytest
except ImportError as error:
    raise ImportError("shoal.testing needs pytest; pip install 'shoal[testing]'") from error

pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in ("numbers", "running", "shapes")))

from shoal.testing.suite import TargetSuite  # noqa: E402

__all__ = ["TargetSuite"]
