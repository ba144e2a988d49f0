"""Evaluates an array into a file that a target's workers write."""

from shoal.graph.elementwise import copied
from shoal.graph.node import Node
from shoal.runtime import evaluation
from shoal.runtime.blame import blaming, sites_of
from shoal.targets.gateway import Sink
from shoal.targets.interface import Target


def stream(node: Node, target: Target, sink: Sink) -> None:
    """Nothing is kept, so a pending node stays pending.

    When this ends, by an error or an interrupt too, no task is writing and none will.
    """
    assert target.gateway
    if not node.args:
        node = copied(node)
    if results := evaluation.capture_concrete([node]).results:
        from shoal.runtime.custom import store_results

        store_results(results, target)
    with target.lock:
        captured = evaluation.capture_concrete([node])
        inputs = [evaluation.buffer_on(leaf, target) for leaf in captured.inputs]
        with blaming(sites_of(captured)):
            graph, scalars = captured.graph([node]), bytes(captured.scalars)
            target.gateway.stream(graph, inputs, scalars, sink, evaluation.checkpoint.get())
