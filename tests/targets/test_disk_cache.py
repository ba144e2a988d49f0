import dataclasses
import errno
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from shoal.targets import disk_cache
from shoal.targets.cpu import code_cache

CODE = b"some machine code" * 10


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOAL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entry(key, contents=CODE):
    disk_cache.keep(key, contents)
    assert disk_cache.fetch(key) == contents
    return disk_cache.folder() / disk_cache._name_and_identity(key)[0]


def _moved_and_linked(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, 100),
    "vast": lambda path: os.truncate(path, 1 << 40),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"code", b"coda", 1)),
    "swapped": lambda path: entry("another", b"other code").replace(path),
    "writable by the group": lambda path: path.chmod(0o620),
    "writable by all": lambda path: path.chmod(0o602),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path, 0o600)),
    "a link": _moved_and_linked,
    "a link to itself": lambda path: (path.unlink(), path.symlink_to(path)),
    "no folder": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_a_miss_and_is_replaced(damage):
    DAMAGE[damage](entry("key"))
    assert disk_cache.fetch("key") is None
    assert stat.S_ISREG(entry("key").lstat().st_mode)


def test_a_folder_in_an_entrys_place_is_a_miss_and_is_left_alone(cache):
    path = entry("key")
    path.unlink()
    (path / "inside").mkdir(parents=True)
    disk_cache.keep("key", CODE)
    disk_cache.prune(0)
    assert disk_cache.fetch("key") is None
    assert sorted(cache.rglob("*")) == [path, path / "inside"]


def test_entries_are_private_whatever_the_umask(cache):
    old = os.umask(0)
    try:
        path = entry("key")
    finally:
        os.umask(old)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (cache, path)] == [0o700, 0o600]


def test_another_users_entries_are_neither_loaded_nor_deleted(monkeypatch):
    path, other = entry("key"), os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    disk_cache.keep("key", b"mine")
    disk_cache.prune(0)
    assert disk_cache.fetch("key") is None
    assert path.read_bytes().endswith(CODE)


def test_a_shared_folder_gets_a_private_one_inside_and_is_otherwise_untouched(cache):
    earlier = entry("key")
    cache.chmod(0o777)
    assert disk_cache.fetch("key") is None
    own = entry("key").parent
    disk_cache.prune(0)
    assert sorted(cache.rglob("*")) == [earlier, own]
    assert [stat.S_IMODE(each.stat().st_mode) for each in (cache, own)] == [0o777, 0o700]
    entry("key")
    _moved_and_linked(own)
    assert disk_cache.fetch("key") is None


def test_the_chosen_folder_may_be_a_link(cache):
    entry("key")
    _moved_and_linked(cache)
    assert disk_cache.fetch("key") == CODE


def test_pruning_deletes_only_entries_and_abandoned_drafts(cache):
    path = entry("key")
    path.with_suffix(".0123456789abcdef.kernel").write_bytes(CODE)
    others = [cache / "linux.kernel", cache / "notes.txt"]
    for file in others:
        file.write_bytes(CODE)
    disk_cache.prune(0)
    assert sorted(cache.iterdir()) == others


def test_the_cache_never_outgrows_its_limit_and_keeps_what_is_used(cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 4 << 20)
    os.utime(entry("used"), (0, 0))
    for n in range(60):
        os.utime(entry(str(n), bytes(n * 7919 % 300_000)), (n + 1, n + 1))
        assert disk_cache.fetch("used") == CODE
        assert sum(file.stat().st_size for file in cache.iterdir()) <= 4 << 20
    disk_cache.keep("too large", bytes(5 << 20))
    assert [disk_cache.fetch(key) for key in ("0", "too large", "used")] == [None, None, CODE]


@pytest.mark.parametrize("call", ["mkdir", "open", "replace", "scandir"])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_raises_nothing_and_leaves_no_draft(
    tmp_path, monkeypatch, call, code
):
    def fail(*args, **options):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        disk_cache.keep("key", CODE)
        assert disk_cache.fetch("key") in (None, CODE)
    assert not [*tmp_path.rglob("*.*.kernel")]


def test_without_a_home_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.delenv("SHOAL_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)  # as it does for an unknown user
    monkeypatch.chdir(tmp_path)
    disk_cache.keep("key", CODE)
    assert (disk_cache.fetch("key"), [*tmp_path.iterdir()]) == (None, [])


def test_another_processor_or_version_compiles_afresh(monkeypatch):
    def compiles():
        return code_cache.load_or_compile("key", lambda: "define void @f() {\nret void\n}")[1]

    assert [compiles(), compiles()] == [True, False]
    here = code_cache.host()
    for owner, name, value in [
        (code_cache, "host", dataclasses.replace(here, name="generic")),
        (code_cache, "host", dataclasses.replace(here, features="")),
        (code_cache, "llvm_version", "1.0"),
        (disk_cache, "compiler_digest", b"another"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda value=value: value)
            assert compiles()
    assert not compiles()


@pytest.mark.parametrize("part", ["graph", "schedule", "ir", "targets"])
def test_the_digest_follows_each_part_of_the_compiler(tmp_path, monkeypatch, part):
    monkeypatch.setattr(disk_cache, "__file__", str(tmp_path / "targets" / "disk_cache.py"))
    before = disk_cache.compiler_digest.__wrapped__()
    (tmp_path / part).mkdir()
    (tmp_path / part / "rule.py").write_text("changed = True")
    assert disk_cache.compiler_digest.__wrapped__() != before


WRITER = """
import runpy, sys
cache = runpy.run_path(sys.argv[1])
hits = 0
sys.stdin.read()
for n in range(400):
    key = str(n % 7)
    contents = key.encode() * 50_000
    cache["keep"](key, contents)
    found = cache["fetch"](key)
    assert found in (None, contents)
    hits += found is not None
    if n % 5 == 0:
        cache["prune"](100_000)
assert hits
"""


def test_processes_write_read_and_evict_the_same_entries_at_once(cache):
    command = [sys.executable, "-c", WRITER, str(Path(disk_cache.__file__))]
    writers = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(3)]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    assert not [*cache.glob("*.*.kernel")]
