"""Shares the time among the targets, and shrinks, groups and reports what fails."""

import collections
import pathlib
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from fuzz.worker import UNTRIED, Fault, Worker

# For each target, the share of the time that each family of cases gets.
SHARES = {
    "cpu": {"arrays": 40, "functions": 5, "launches": 10},
    "reference": {"arrays": 8, "functions": 1},
    "opencl": {"arrays": 8, "functions": 1, "launches": 2},
    "webgpu": {"arrays": 4, "functions": 1, "launches": 1},
    "webgpu-portable": {"arrays": 4, "functions": 1, "launches": 1},
    "cuda": {"arrays": 4, "functions": 0.5, "launches": 1},
    "dask": {"arrays": 7, "functions": 0.5},
    "dask-cluster": {"arrays": 2},
    "fpga": {"streams": 5},
}
_SEEDS_PER_TARGET = 10**7
_SHRINKING_SECONDS = 40
_SHRUNK_PER_KIND = 3  # "wrong value" may have several causes, but one cause must not take the hour
_REPORT_SECONDS = 300
_PREAMBLE = "import sys\n\nsys.path.insert(0, {tests!r})\n"


class Campaign:
    def __init__(self, targets, seed, folder, patience):
        self.seed, self.folder, self.patience = seed, pathlib.Path(folder), patience
        self.spent = {(target, family): 0.0 for target in targets for family in SHARES[target]}
        self.started, self.ran, self.untried = (collections.Counter() for _ in range(3))
        self.findings = collections.defaultdict(list)  # scripts, by target and kind of fault
        self.faults = collections.Counter()
        self.seconds, self._is_over, self._lock = 0.0, False, threading.Lock()

    def run(self, minutes, jobs):
        with ThreadPoolExecutor(jobs) as pool:
            running = [pool.submit(self._work) for _ in range(jobs)]
            try:
                self._wait(60 * minutes, running)
            finally:
                self._is_over = True
        for job in running:
            job.result()

    def _wait(self, seconds, running):
        """Time is counted in short sleeps, so that none passes while the process is suspended."""
        reported = 0.0
        while self.seconds < seconds and not any(job.done() for job in running):
            time.sleep(0.25)
            self.seconds += 0.25
            if self.seconds - reported >= _REPORT_SECONDS and self.seconds < seconds:
                reported = self.seconds
                print(self.summary(), flush=True)

    def _work(self):
        worker = Worker(self.patience, lambda: self._is_over)
        try:
            while not self._is_over:
                with self._lock:
                    pair = min(self.spent, key=lambda p: self.spent[p] / SHARES[p[0]][p[1]])
                    self.started[pair] += 1
                    stream = self.seed * len(SHARES) + list(SHARES).index(pair[0])
                    seed = stream * _SEEDS_PER_TARGET + self.started[pair]
                start, (target, family) = time.monotonic(), pair
                case = worker.generate(family, seed, target)
                fault = case if isinstance(case, Fault) else worker.run(case)
                with self._lock:
                    self.spent[pair] += min(time.monotonic() - start, self.patience)
                    (self.untried if fault == UNTRIED else self.ran)[pair] += 1
                if fault not in (None, UNTRIED):
                    fault = fault._replace(details=f"{fault.details}\n{family}, seed {seed}")
                    self.record(worker, target, case, fault)
        finally:
            worker.stop()

    def record(self, worker, target, case, fault):
        group = target, fault.kind
        with self._lock:
            self.faults[group] += 1
            number = self.faults.total()
        if self.faults[group] <= _SHRUNK_PER_KIND and not isinstance(case, Fault):
            case, fault = shrunk(worker.run, case, fault)
        script = "" if isinstance(case, Fault) else str(case)
        outline = re.sub(r"\d+", "", script)
        is_new = outline not in self.findings[group]
        self.findings[group].append(outline)
        if is_new:
            notes = "".join(f"# {line}\n" for line in fault.details.splitlines()[-12:])
            preamble = _PREAMBLE.format(tests=str(pathlib.Path(__file__).parents[1]))
            self.folder.mkdir(parents=True, exist_ok=True)
            path = self.folder / f"{target}-{self.seed}-{number}.py"
            path.write_text(notes + preamble + script, encoding="utf-8")
            print(f"{path}: {fault.kind}", flush=True)

    def summary(self):
        lines = [f"After {self.seconds / 60:.1f} minutes, from seed {self.seed}:"]
        for target in dict.fromkeys(target for target, _ in self.spent):
            counts = [f"{self.ran[target, family]} {family}" for family in SHARES[target]]
            untried = sum(self.untried[target, family] for family in SHARES[target])
            lines.append(f"  {target:16} {', '.join(counts)}; {untried} more not tried")
        lines.append(f"  {self.ran.total()} cases ran, and {self.faults.total()} failed")
        lines += [f"  {n} on {target}: {kind}" for (target, kind), n in list(self.faults.items())]
        return "\n".join(lines)


def shrunk(run, case, fault):
    """After a step that works, the search goes on from the same place in the list of steps."""
    deadline, place, is_smaller = time.monotonic() + _SHRINKING_SECONDS, 0, False
    candidates, tried = list(case.simpler()), {str(case)}
    while time.monotonic() < deadline and fault.kind not in ("hang", "memory"):
        if place >= len(candidates):
            if not is_smaller:
                break
            place, is_smaller = 0, False
            continue
        candidate = candidates[place]
        found = None if str(candidate) in tried else run(candidate)
        tried.add(str(candidate))
        if found and found.kind == fault.kind:
            case, fault, is_smaller = candidate, found, True
            candidates = list(case.simpler())
        else:
            place += 1
    return case, fault
