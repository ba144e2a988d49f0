"""With the package installed, `pytest` here runs Shoal's conformance suite on it."""

from shoal.testing import TargetSuite


class TestC(TargetSuite):
    target = "c"
    programs = 2
