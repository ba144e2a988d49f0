"""Runs random programs on Shoal and on NumPy or Python, and shrinks those that differ."""

import argparse
import contextlib
import random
import sys

from fuzz.supervisor import SHARES, Campaign


def main():
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=...", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=random.randrange(1, 10**6))
    parser.add_argument("--targets", default=",".join(SHARES), help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--patience", type=int, default=120, help="seconds that make a hang")
    parser.add_argument("--folder", default="fuzz-findings", help="where failing scripts go")
    options = parser.parse_args()
    targets = options.targets.split(",")
    if unknown := [name for name in targets if name not in SHARES]:
        parser.error(f"there is no target {unknown[0]!r}; choose among {', '.join(SHARES)}")
    if min(options.minutes, options.jobs, options.patience) <= 0 or options.seed < 0:
        parser.error("minutes, jobs and patience must be positive, and the seed not negative")
    campaign = Campaign(targets, options.seed, options.folder, options.patience)
    with contextlib.suppress(KeyboardInterrupt):
        campaign.run(options.minutes, options.jobs)
    print(campaign.summary())
    return bool(campaign.faults)


if __name__ == "__main__":
    sys.exit(main())
