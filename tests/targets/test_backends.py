"""Targets from other packages: what a backend is given, and entry points that are broken."""

import ast
import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import shoal as sh
from shoal.cli.info import print_info
from shoal.extend import Backend
from shoal.graph.node import Node
from shoal.targets import registry
from shoal.targets.failures import LateError
from shoal.targets.vocabulary import OPERATIONS

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples" / "target_package"
HOST = np.arange(24, dtype=np.float32).reshape(4, 6) % 7


class Sorter(Backend):
    description, memory, dtypes, operations = "sorts", 1 << 20, ("float32",), ("sort", "to come")

    def __init__(self, index=0):
        self.graphs = []

    def upload(self, elements):
        return elements

    def download(self, array, start, stop):
        return array[start:stop]

    def compile(self, graph):
        self.graphs.append(graph)
        return lambda inputs, _: [np.sort(inputs[0].reshape(graph.nodes[0].shape)).ravel()]


@pytest.fixture
def c(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    with sh.target(importlib.import_module("shoal_c").CBackend()) as entered:
        yield entered


def test_a_backend_gets_the_routines_that_it_lists_and_compiles_once():
    backend = Sorter()
    assert sh.target(backend) is sh.target(backend)
    for host in (HOST, -HOST):
        np.testing.assert_array_equal(sh.sort(sh.asarray(host, device=backend)), np.sort(host))
    (graph,) = sh.target(backend).backend.graphs
    assert [(node.op, node.inputs) for node in graph.nodes] == [("input", ()), ("sort", (0,))]
    assert (
        "v1 = sort(v0)" in sh.explain(sh.sort(sh.asarray(HOST, device=backend))).kernels[0].source
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: sh.sin(x), "sin: the sorter target has no sin"),
        (lambda x: x.astype("float64"), "cast: the sorter target has no float64"),
        (lambda x: sh.linalg.inv(x), "inv: the sorter target has no inv"),
    ],
)
def test_the_rest_is_refused_on_its_line(function, message):
    x = sh.asarray(HOST[:, :4], device=Sorter())
    line = rf"(?s){message}.*test_backends.py:{function.__code__.co_firstlineno}:"
    for evaluate in (lambda: function(x), lambda: sh.jit(function)(x)):
        with pytest.raises(sh.UnsupportedError, match=line):
            sh.to_numpy(evaluate())
    with pytest.raises(sh.UnsupportedError, match=line):
        sh.explain(function(x))
    assert x.device.backend.graphs == []


def test_a_new_kind_of_node_is_refused():
    node = Node("stencil", None, (), (3,), np.dtype("float32"))
    with pytest.raises(LateError, match="has no stencil"):
        sh.target(Sorter()).parts_of([node], [0])


def test_a_scatter_needs_its_operation_too(c):
    backend = type(c.backend)()
    backend.operations = set(backend.operations) - {"divide"}
    x = sh.asarray(HOST[0], device=backend)
    sh.divide.at(x, [1, 1], 2.0)
    with pytest.raises(sh.UnsupportedError, match="has no divide"):
        sh.evaluate(x)


def test_kernels_are_refused(c):
    @sh.vectorize
    def twice(a):
        return a + a

    @sh.kernel
    def clear(i, a):
        a[i] = 0

    with pytest.raises(sh.UnsupportedError, match="has no twice"):
        sh.evaluate(twice(sh.asarray(HOST)))
    with pytest.raises(sh.UnsupportedError, match="explicit kernels"):
        sh.parallel_for_each(6, clear, sh.asarray(HOST[0]))


def test_a_trip_to_the_host_shows(c):
    x = sh.asarray(HOST)
    y = sh.sort(x * 2) - x
    assert [k.name for k in sh.explain(y).kernels] == ["graph", "sort on the host", "graph"]
    with sh.profile() as profile:
        sh.evaluate(y)
    assert (profile.launches, profile.compiles, profile.bytes_copied) == (3, 2, 2 * HOST.nbytes)
    np.testing.assert_array_equal(y, np.sort(HOST * 2) - HOST)


def test_parts_are_read_without_a_kernel_and_share_nothing():
    x = sh.asarray(HOST, device=Sorter())
    for key in (np.s_[2], np.s_[::-1, 1::2], np.s_[3, 4], np.s_[1:3, ::-2]):
        found = sh.to_numpy(x[key])
        np.testing.assert_array_equal(found, HOST[key], strict=True)
        found[...] = -1
    np.testing.assert_array_equal(x, HOST)


@pytest.mark.parametrize(
    ("member", "fault", "message"),
    [
        ("download", lambda array, start, stop: array.astype(float), "download gave float64"),
        ("download", lambda array, start, stop: array[:2], r"shape \(2,\), not a vector of 24"),
        ("compile", lambda graph: lambda inputs, scalars: [], "gave 0 arrays for a graph with 1"),
    ],
)
def test_a_backends_mistakes_are_named(member, fault, message):
    setattr(backend := Sorter(), member, fault)
    with pytest.raises(sh.ShoalError, match=message):
        sh.to_numpy(sh.sort(sh.asarray(HOST, device=backend)))


def test_a_backend_may_blame_a_node_with_its_own_kind_of_error():
    class RefusalError(Exception):
        def __init__(self, code, detail):
            super().__init__(f"{code}: {detail}")

    class Refuser(Sorter):
        def compile(self, graph):
            raise graph.nodes[-1].blame(RefusalError(7, "too long"))

    with pytest.raises(RefusalError, match=r"7: too long\nwritten at .*test_backends"):
        sh.evaluate(sh.sort(sh.asarray(HOST, device=Refuser())))


def test_a_target_shows_only_its_documented_members():
    shown = {name for name in dir(sh.target(Sorter())) if not name.startswith("_")}
    usual = {"name", "description", "memory", "dtypes", "is_emulated", "accuracy", "synchronize"}
    assert shown == {*usual, "backend"}


def test_the_manual_names_every_operation():
    page = (ROOT / "docs" / "targets.md").read_text(encoding="utf-8")
    assert OPERATIONS - set(re.findall(r"`(\w+)`", page)) == set()


def test_the_example_imports_only_public_names():
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "shoal":
                assert {name.name for name in node.names} <= {
                    *importlib.import_module(node.module).__all__
                }
                imported.add(node.module)
    assert imported == {"shoal", "shoal.extend", "shoal.testing"}


# An entry point's module, and what the user is told.
BROKEN = {
    "absent": ("import no_such_driver", "install no_such_driver"),
    "garbled": ("def (", "SyntaxError"),
    "exiting": ("raise SystemExit('no licence')", "SystemExit: no licence"),
    "unnamed": ("", "has no attribute 'make'"),
    "uncallable": ("make = 3", "not callable"),
    "raising": ("def make(): raise OSError('no card')", "OSError: no card"),
    "mistyped": ("make = dict", "{}, which is not a shoal.extend.Backend"),
    "abstract": ("from shoal.extend import Backend as make", "abstract"),
    "vague": ("from sorters import Sorter\nclass make(Sorter): memory = None", "memory is None"),
}


@pytest.fixture
def registered(tmp_path, monkeypatch):
    for name, (source, _) in BROKEN.items():
        (tmp_path / f"{name}_target.py").write_text(source)
    points = [f"{name} = {name}_target:make" for name in BROKEN] + ["tidy = sorters:Sorter"]
    (metadata := tmp_path / "several-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: several\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("\n".join(["[shoal.targets]", *points]))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "sorters", sys.modules[__name__])
    monkeypatch.setattr(registry, "_registered", registry._registered.__wrapped__)
    monkeypatch.setattr(registry, "_instances", dict(registry._instances))


def test_broken_entry_points_are_reported_and_spoil_nothing(registered, capsys):
    names = {target.name for target in sh.targets()}
    assert names & {"cpu", "tidy", *BROKEN} == {"cpu", "tidy"}
    print_info(sh.target("cpu"))
    missing = capsys.readouterr().out.partition("Missing")[2]
    for name, (_, message) in BROKEN.items():
        assert re.search(rf"^  {name} .*{re.escape(message)}", missing, re.MULTILINE)
        with pytest.raises(sh.TargetUnavailableError, match=re.escape(message)):
            sh.target(name)
    assert sh.target("tidy:2").name == "tidy:2"
    with pytest.raises(TypeError, match="colour"):
        sh.target("tidy", colour="red")
