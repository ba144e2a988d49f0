"""Cuts the graph into stages, deciding for each node whether its readers inline it or load it.

Nodes are visited from the outputs backwards, so all the requests for a node are known when it is
reached. It is inlined if that repeats little work. Otherwise it gets a stage, which may later
write to scratch instead of memory. Stages that want the same element of a node merge.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.schedule import assembly
from shoal.schedule.blocking import summaries_of_scans
from shoal.schedule.crowding import Cuts
from shoal.schedule.index import Index, atoms, combine, variables
from shoal.schedule.inlining import Inliner, axis_groups
from shoal.schedule.terms import Draft, InFold, Term, share
from shoal.schedule.traits import Traits
from shoal.schedule.unrolling import loop_nest, loops_in_order
from shoal.schedule.views import library_operand

MAX_STAGE_SIZE = 700  # operations; about half a second to compile
# A long, thin graph is a loop that was traced step by step. Short stages of it repeat.
_MIN_CHAIN_DEPTH = 1024
_MAX_CHAIN_WIDTH = 4
_MAX_CHAIN_STAGE_SIZE = 95
_MAX_STORES = 32
_MAX_UNRELATED_STORES = 8
_SCRATCH_STORE_COST = 3  # in operations
_MEMORY_STORE_COST = 40
_CHEAP_BROADCAST_COST = 6
_MAX_SIZE_BESIDE_SCAN = 16  # what shares a loop with a scan is scalar code
_MAX_ATOMS = 8  # in one element's indices
_MAX_GUARDS = 16
# A wide stencil's border is wide too, and scalar. Padding first makes one of 161 taps 3x faster.
_MAX_BOUNDARY_OFFSETS = 12
# A smaller array is reshaped with a division per element. A larger one is stored first.
_MAX_DIVIDED_ELEMENTS = 32768

_BEFORE_SCAN = "a scan would compute it without vectors"
_ALWAYS_INLINED = (kinds.CONSTANT, kinds.INDEX, kinds.REINDEX, kinds.RESHAPE)


@dataclass
class Partition:
    drafts: list[Draft] = field(default_factory=list)
    calls: dict[Node, int] = field(default_factory=dict)  # with their levels
    reasons: dict[Node, str] = field(default_factory=dict)  # why each loaded node is not inlined
    in_memory: set[Node] = field(default_factory=set)  # those that cannot live in scratch
    links: set[Node] = field(default_factory=set)  # where a long chain is cut; they end a kernel


def partition(
    nodes: Sequence[Node],
    outputs: Collection[Node],
    partials: Collection[Node],
    donated: Collection[int],
    traits: dict[Node, Traits],
    row_sharing: int,
    cuts: Cuts,
) -> Partition:
    in_place = assembly.updates_in_place(nodes, donated) | cuts.assembled
    cutter = _Cutter(traits, in_place, cuts.alone, row_sharing, _max_stage_size(nodes))
    for node in outputs:
        cutter.require(node, "it is a result", 0)
    for node in partials:
        cutter.required[node] = ("it holds the partial results of a reduction", 0)
    for node in summaries_of_scans(nodes):
        cutter.required.setdefault(node, ("the rows that it sums up can then stay in scratch", 0))
    for node in cuts.alone:
        cutter.required.setdefault(node, ("one launch could not bind so many buffers", 0))
    for node in reversed(nodes):
        cutter.visit(node)
    cutter.result.drafts = [draft for draft in cutter.result.drafts if not draft.merged_into]
    return cutter.result


def _max_stage_size(nodes: Sequence[Node]) -> int:
    depth = max([node.depth for node in nodes], default=0)
    is_chain = depth >= _MIN_CHAIN_DEPTH and len(nodes) <= _MAX_CHAIN_WIDTH * depth
    return _MAX_CHAIN_STAGE_SIZE if is_chain else MAX_STAGE_SIZE


class _Cutter:
    def __init__(
        self,
        traits: dict[Node, Traits],
        in_place: set[Node],
        alone: set[Node],
        row_sharing: int,
        max_size: int,
    ) -> None:
        self.traits, self.row_sharing, self.max_size = traits, row_sharing, max_size
        self.in_place, self.alone = in_place, alone
        self.inliner = Inliner(traits)
        self.result = Partition()
        self.required: dict[Node, tuple[str, int]] = {}  # a reason to store, and a least level

    def require(self, node: Node, reason: str, level: int) -> None:
        """The whole node must be in memory."""
        earlier_reason, earlier_level = self.required.get(node, (reason, 0))
        self.required[node] = (earlier_reason, max(level, earlier_level))
        self.result.in_memory.add(node)

    def visit(self, node: Node) -> None:
        terms = self.inliner.requests.pop(node, [])
        if 0 in node.shape or not (terms or node in self.result.in_memory):
            return
        if len(terms) > 1 and node.kind != kinds.CONSTANT:
            self._merge_siblings(node, terms)
        terms = share(terms)
        if node.kind == kinds.BUFFER:
            return self._load(node, terms)
        if node.kind == kinds.STORE:
            self.require(node, "materialize asked for it", 0)
        reason, level = self.required.get(node) or (self._reason_to_store(node, terms), 0)
        if not reason:
            return self._inline(node, terms)
        self.result.reasons[node] = reason
        is_assembled = node in self.in_place or self._has_many_pieces(node, ())
        is_apart = is_assembled or node.kind == kinds.CALL or reason == _BEFORE_SCAN
        if not is_apart and node not in self.alone and self._adopt(node, terms, level):
            return
        level = max([level, *(term.draft.level + 1 for term in terms)])
        self._load(node, terms)
        if node.kind == kinds.CALL:
            self._call(node, level)
        elif node.kind == kinds.SCATTER:
            self._scatter(node, level)
        elif is_assembled:
            self._assemble(node, level)
        else:
            self._start_stage(node, level)

    def _merge_siblings(self, node: Node, terms: list[Term]) -> None:
        firsts: dict[object, Draft] = {}
        for term in terms:
            draft = term.draft.current()
            # Sharing a load alone gains little in a sweep, and bigger stages are reused less.
            is_free = self.traits[node].cost <= 1
            is_closed = draft.is_piece or draft.is_alone
            if is_closed or (is_free and not any(isinstance(f, InFold) for f in term.path)):
                continue
            key = (draft.level, draft.loops, term.path, term.at)
            first = firsts.setdefault(key, draft).current()
            fits = first.size + draft.size < self.max_size
            if first is not draft and fits and len(first.stores + draft.stores) <= _MAX_STORES:
                first.absorb(draft)

    def _reason_to_store(self, node: Node, terms: list[Term]) -> str:
        if node.kind == kinds.CALL:
            return f"{node.attr.name} is a library call"
        if node.kind == kinds.SCAN:
            return "a scan runs in order"
        if node in self.in_place or self._has_many_pieces(node, terms):
            return "it is assembled in place, piece by piece"
        if node.args and any(map(_is_too_involved, terms)):
            return "its indices would be too involved"
        if node.kind == kinds.REINDEX and _boundary_offsets(node, terms) > _MAX_BOUNDARY_OFFSETS:
            return "each of its many readers would apply the boundary"
        if node.kind in _ALWAYS_INLINED:
            return ""
        if any(term.draft.size > self.max_size for term in terms):
            if self.max_size == _MAX_CHAIN_STAGE_SIZE:
                self.result.links.add(node)
            return "the kernel would be too large"
        cost, _, _, _, has_reduction, _ = self.traits[node]
        if has_reduction:
            runs = sum(term.scope.runs for term in terms)
        else:
            runs = _runs_if_shared(terms, self.row_sharing)
        if runs * cost <= node.size * (cost + _store_cost(terms)) + runs:
            return ""
        is_broadcast = runs > 2 * len(terms) * node.size
        if is_broadcast and cost <= _CHEAP_BROADCAST_COST and not has_reduction:
            return ""
        return f"its readers would compute each element {runs / node.size:.3g} times"

    def _has_many_pieces(self, node: Node, terms: Sequence[Term]) -> bool:
        if node.kind != kinds.CONCAT or len(node.args) <= assembly.MAX_SELECTED_PIECES:
            return False
        indices = [term.at for term in terms] or loop_nest(node, self.traits[node])[1]
        return any(at[node.attr].terms for at in indices)

    def _inline(self, node: Node, terms: Sequence[Term]) -> None:
        if node.kind == kinds.RESHAPE and self._needs_division(node):
            self.require(node.args[0], "it is reshaped across axes that are not contiguous", 0)
        if node.kind == kinds.SCAN and len(node.shape) > 1:
            source = node.args[0]
            if (
                self.traits[source].cost > _MAX_SIZE_BESIDE_SCAN
                and node.attr.axis == len(node.shape) - 1
            ):
                self.required.setdefault(source, (_BEFORE_SCAN, 0))
        for term in terms:
            term.draft.nodes.add(node)
            if node.kind not in _ALWAYS_INLINED:
                term.draft.size += 1 + node.attr.cost // 2 if node.kind == kinds.MAP else 2
            self.inliner.inline(node, term)

    def _needs_division(self, node: Node) -> bool:
        source = node.args[0]
        groups = axis_groups(node.shape, source.shape)
        _, last = [group for group in groups if math.prod(source.shape[a] for a in group[1]) > 1][
            -1
        ]
        merged = [axis for axis in last if source.shape[axis] > 1]
        is_dense = len(merged) < 2 or self.traits[source].dense >= len(source.shape) - merged[0]
        return not is_dense and source.size > _MAX_DIVIDED_ELEMENTS and bool(source.args)

    def _load(self, node: Node, terms: Sequence[Term]) -> None:
        for term in terms:
            term.define("load", node)
            term.draft.loads.add(node)

    def _adopt(self, node: Node, terms: list[Term], level: int) -> bool:
        """Makes the node one more result of its first reader, if that wants exactly all of it."""
        if not terms or node.kind == kinds.STORE:
            return False
        first = max((term.draft for term in terms), key=lambda draft: draft.level)
        own = [term for term in terms if term.draft is first]
        others = [term for term in terms if term.draft is not first]
        loops, elements = loop_nest(node, self.traits[node])
        if (
            first.is_piece
            or (first.is_alone and bool(others or node in self.result.in_memory))
            or (first.loops, len(elements)) != (loops, len(own))
            or {(term.path, term.at) for term in own} != {((), at) for at in elements}
            or first.level < max([level, *(term.draft.level + 1 for term in others)])
            or first.size > (_MAX_SIZE_BESIDE_SCAN if node.kind == kinds.SCAN else self.max_size)
            or len(first.stores) + len(own) > _MAX_STORES
        ):
            return False
        if others or node in self.result.in_memory:
            first.stores += [(node, term.at, term) for term in own]
        self._load(node, others)
        self._inline(node, own)
        return True

    def _start_stage(self, node: Node, level: int) -> None:
        loops, elements = loop_nest(node, self.traits[node])
        is_alone = node in self.alone
        may_join = level == 0 and node.kind != kinds.SCAN and not is_alone
        hosts = (
            draft
            for draft in (self.result.drafts[-_MAX_STORES:] if may_join else ())
            if (draft.level, draft.loops, draft.is_piece, draft.is_alone, draft.merged_into)
            == (0, loops, False, False, None)
            if len(draft.stores) < _MAX_UNRELATED_STORES and draft.size < self.max_size // 2
        )
        draft = next(hosts, None) or self._new_draft(Draft(loops, level, is_alone=is_alone))
        terms = [Term(draft, (), at, node.dtype) for at in elements]
        draft.stores += [(node, term.at, term) for term in terms]
        self._inline(node, terms)

    def _new_draft(self, draft: Draft) -> Draft:
        self.result.drafts.append(draft)
        return draft

    def _call(self, node: Node, level: int) -> None:
        self.result.calls[node] = level
        self.result.in_memory.add(node)
        for arg in node.args:
            self.require(library_operand(arg).base, f"{node.attr.name} reads it", level + 1)

    def _scatter(self, node: Node, level: int) -> None:
        base, values, *indices = node.args
        self.result.in_memory.add(node)
        self.require(base, "values are then scattered into it", level + 1)
        if values.size * assembly.SMALL_SHARE <= base.size:  # storing these spares copying the base
            for operand in node.args[1:]:
                if self.traits[operand].may_be_overwritten:
                    self.require(
                        operand, "it may read the array that it is scattered into", level + 1
                    )
        loops, (at,) = loops_in_order(values.shape)
        draft = Draft(loops, level, nodes={node}, is_piece=True, scatter=node.attr or "set")
        where, _ = self.inliner.positions(indices, node.shape, self._new_draft(draft), (), at)
        draft.stores.append((node, where, self.inliner.request(values, draft, (), at)))

    def _assemble(self, node: Node, level: int) -> None:
        self.result.in_memory.add(node)
        if node.kind == kinds.UPDATE:
            base, value = node.args
            self.require(base, "it is then updated in place", level + 1)
            if self.traits[value].may_be_overwritten:
                self.require(value, "it may read the array that it is written into", level + 1)
        for piece, region in assembly.pieces(node):
            loops, elements = loop_nest(piece, self.traits[piece])
            draft = self._new_draft(Draft(loops, level, nodes={node}, is_piece=True))
            for at in elements:
                placed = tuple(combine([(i, step)], start) for i, (start, step) in zip(at, region))
                draft.stores.append((node, placed, self.inliner.request(piece, draft, (), at)))


def _store_cost(terms: Sequence[Term]) -> int:
    """No sweep can hold both a reduction that is split into blocks and another reader."""
    folds = (frame for term in terms for frame in term.path if isinstance(frame, InFold))
    is_blocked = any(axis.block < axis.extent for fold in folds for axis in fold.axes)
    return _MEMORY_STORE_COST if is_blocked else _SCRATCH_STORE_COST


def _runs_if_shared(terms: Sequence[Term], row_sharing: int) -> float:
    """Of the terms that differ only along a row, all but the first count for a fraction."""
    rows, runs = set(), 0.0
    for term in terms:
        row = (term.draft, term.at[:-1], *(frozenset(variables(index)) for index in term.at[-1:]))
        runs += _runs_if_hoisted(term) / (row_sharing if row in rows and not term.path else 1)
        rows.add(row)
    return runs


def _runs_if_hoisted(term: Term) -> float:
    """Code generators move a term out of the inner loops that it does not vary in."""
    if term.path:
        return term.scope.runs
    innermost = max(set[int]().union(*map(variables, term.at)), default=-1)
    return math.prod(term.draft.loops[: innermost + 1])


def _boundary_offsets(node: Node, terms: Sequence[Term]) -> int:
    """The most places at which a reindex is read along one axis that has a boundary mode."""
    axes = [axis for own in node.attr if own.mode for axis, _ in own.terms]
    places = ({term.at[axis] for term in terms if term.at[axis].terms} for axis in axes)
    return max(map(len, places), default=0)


def _is_too_involved(term: Term) -> bool:
    def count(index: Index) -> int:
        return sum(1 for _ in atoms(index))

    return len(term.path) > _MAX_GUARDS or max(map(count, term.at), default=0) > _MAX_ATOMS
