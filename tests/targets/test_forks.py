"""Processes that fork, spawn or exit after use, and while other threads are at work."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, sys, threading, time
import numpy as np
import shoal as sh

def endless(target=None):
    x = sh.asarray(np.arange(100_000, dtype=np.float32), device=target)
    x = x[:10_000]
    return sh.sin(x[:, None, None] - x[:, None] * x).sum()

def wait_until_busy(target="cpu"):
    pool = sh.target(target)._pool
    while not pool.is_busy:
        time.sleep(0.002)
"""


def output_of(script, folder):
    """Fails on any noise, and on a hang."""
    path = folder / "program.py"
    path.write_text(PRELUDE + textwrap.dedent(script))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", str(path)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_a_child_works_whatever_other_threads_held_and_its_parent_exits(tmp_path):
    script = """
        from shoal.targets import forks

        x, rng = sh.arange(1_000_000), sh.random.default_rng(0)
        future = sh.evaluate_async(endless())
        wait_until_busy()
        holds, has_forked = threading.Event(), threading.Event()

        def hold_every_lock():
            held = [m for m in list(forks._locks) if m not in forks.barriers and m.acquire(False)]
            holds.set()
            has_forked.wait()
            for lock in held:
                lock.release()

        threading.Thread(target=hold_every_lock).start()
        holds.wait()
        if os.fork() == 0:
            x[0] += 5
            print(int(sh.jit(sh.sum)(x)), rng.random(3).size, type(future.exception()).__name__)
            sys.exit()
        has_forked.set()
        print(os.wait()[1], future.done())
    """
    assert output_of(script, tmp_path) == ["499999500005", "3", "ShoalError", "0", "False"]


def test_a_fork_finds_no_update_half_done(tmp_path):
    script = """
        x, is_over = sh.asarray(np.zeros(4_000_000, np.int32)), False

        def update():
            while not is_over:
                x[:900_000] += 1
                sh.evaluate(x)

        thread = threading.Thread(target=update)
        thread.start()
        for _ in range(8):
            time.sleep(0.02)
            if os.fork() == 0:
                os._exit(len(np.unique(np.asarray(x)[:900_000:1000])))
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
        is_over = True
    """
    assert output_of(script, tmp_path) == ["1"] * 8


def test_arrays_cross_to_and_from_each_kind_of_worker(tmp_path):
    script = """
        import multiprocessing

        def doubled(x):
            return x * 2

        if __name__ == "__main__":
            x = sh.evaluate(sh.arange(1_000_000) + 1)
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    y = pool.apply(doubled, [x[::2]])
                print(type(y) is sh.Array and np.array_equal(y, np.arange(2, 2_000_000, 4)))
    """
    assert output_of(script, tmp_path) == ["True"] * 3


def test_exit_waits_for_callbacks_but_not_for_daemons_or_unwanted_results(tmp_path):
    script = """
        def compile_for_ever():
            x = sh.ones(64, device=sh.target("cpu", threads=2))
            for n in range(1, 1000):
                x = sh.evaluate(sh.sin(x) if n % 2 else sh.stack([x] * n).sum(axis=0))
                has_compiled.set()

        has_compiled, other = threading.Event(), sh.target("cpu", threads=1)
        threading.Thread(target=sh.evaluate, args=[endless(other)], daemon=True).start()
        wait_until_busy(other)
        sh.evaluate_async(endless(other))
        threading.Thread(target=compile_for_ever, daemon=True).start()
        has_compiled.wait()
        sh.evaluate_async(sh.arange(5).sum()).add_done_callback(lambda f: print(f.result()))
    """
    assert output_of(script, tmp_path) == ["10"]


def test_a_thread_that_outlives_the_main_one_can_sort(tmp_path):
    script = """
        def sort():
            threading.main_thread().join()
            x = np.random.default_rng(0).random((600, 600))
            print(np.array_equal(sh.sort(sh.asarray(x)), np.sort(x)))

        threading.Thread(target=sort).start()
    """
    assert output_of(script, tmp_path) == ["True"]


@pytest.mark.parametrize("signal_number", [15, 9])
def test_an_fpga_tool_dies_with_the_process_that_ran_it(tmp_path, signal_number):
    os.mkfifo(pipe := tmp_path / "pipe")
    tool = ["/bin/sh", "-c", 'exec > "$0"; sleep 0.3; echo begun; sleep 600', str(pipe)]
    script = f"from shoal.targets.fpga import tools; tools.run({tool!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as process, pipe.open() as printed:
        assert printed.readline() == "begun\n"
        process.send_signal(signal_number)
        assert printed.read() == ""  # it ends when the tool and its children have
