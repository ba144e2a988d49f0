"""`python -m shoal.testing NAME`: runs the suite on a target."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import shoal as sh

_TEST_FILE = """\
from shoal.testing import TargetSuite

class TestTarget(TargetSuite):
    target = {name!r}
"""


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m shoal.testing", description="Runs Shoal's conformance suite on a target."
    )
    parser.add_argument("name", help="a target that `shoal info` lists")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for pytest, as in -x -k scans")
    given = parser.parse_args(arguments)
    try:
        sh.target(given.name).check_can_run()
    except (ValueError, sh.TargetUnavailableError) as error:
        parser.error(str(error))
    with tempfile.TemporaryDirectory() as folder:
        tests, settings = Path(folder, "test_conformance.py"), Path(folder, "pytest.ini")
        tests.write_text(_TEST_FILE.format(name=given.name), encoding="utf-8")
        settings.touch()  # in place of those of whatever project is in the working folder
        command = [sys.executable, "-m", "pytest", "-c", str(settings), str(tests), *given.options]
        return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main())
