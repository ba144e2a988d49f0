"""Loops and branches. Where lanes disagree they become masks; what lanes share stays scalar."""

from collections.abc import Sequence

from shoal.graph.dtypes import BOOL
from shoal.ir.program import Instruction, Region
from shoal.ir.value import Value
from shoal.targets.cpu.llvm.flags import any_of, narrowed, negated, widened
from shoal.targets.cpu.llvm.lockstep import Lockstep, Mask, Vectors
from shoal.targets.cpu.llvm.memory import I64
from shoal.targets.cpu.llvm.spread import Progression, Uniform
from shoal.targets.cpu.llvm.text import Register, Type, constant

# A side this short costs less to run for nothing than to test for, and to mispredict.
_MAX_UNTESTED_INSTRUCTIONS = 10
_SLOW = frozenset(("load", "lookup", "div", "rem", "sqrt", "mulhi"))


def _packed(code: Lockstep, values: Sequence[Value], like: Sequence[Value]) -> list[Register]:
    """The registers that take `values` across a join, to become `like`."""
    registers: list[Register] = []
    for value, model in zip(values, like):
        if not code.values.lanes or code.strides[model] is not None:
            spread = code.values[value]
            assert isinstance(spread, Uniform | Progression)
            registers.append(spread[0])
        elif value.dtype is BOOL:
            registers += (widened(code.out, vector) for vector in code.values.vectors(value))
        else:
            registers += code.values.vectors(value)
    return registers


def _unpack(code: Lockstep, values: Sequence[Value], registers: Sequence[Register]) -> None:
    remaining = iter(registers)
    for value in values:
        stride = code.strides[value] if code.values.lanes else 0
        if stride is not None:
            code.values[value] = Progression(next(remaining), stride) if stride else next(remaining)
            continue
        vectors = [next(remaining) for _ in code.values.starts]
        if value.dtype is BOOL:
            vectors = [narrowed(code.out, vector) for vector in vectors]
        code.values.bind(value, tuple(vectors))


def emit_lanes(code: Lockstep, instruction: Instruction) -> None:
    (region,) = instruction.regions
    code.values.lanes = instruction.attr
    code.values[region.params[0]] = Progression(constant(I64, 0), 1)
    code.run(region)
    code.values.lanes = None
    for result, value in zip(instruction.results, region.results):
        code.values[result] = code.values.scalar(value)


def emit_loop(code: Lockstep, instruction: Instruction) -> None:
    out, (region,), results = code.out, instruction.regions, instruction.results
    start, stop, step = map(code.values.scalar, instruction.args[:3])
    initial = _packed(code, instruction.args[3:], results)
    body, after = out.new_block(), out.new_block()
    before = out.fork(out.compare("icmp slt", start, stop), body, after)
    out.enter(body)
    index, carried = out.fresh(I64), out.fresh_like(initial)
    code.values[region.params[0]] = index
    code.test_for_stop(instruction)
    _unpack(code, region.params[1:], carried)
    code.run(region)
    updated = _packed(code, region.results, results)
    following = out.binary("add nsw", index, step)
    last = out.fork(out.compare("icmp slt", following, stop), body, after)
    out.phi(body, index, (start, before), (following, last))
    out.join(body, carried, (initial, before), (updated, last))
    _unpack(code, results, out.meet(after, (initial, before), (updated, last)))


def emit_while(code: Lockstep, instruction: Instruction) -> None:
    out, (test, body) = code.out, instruction.regions
    if code.values.lanes and code.strides[test.results[0]] != 0:
        return _emit_divergent_while(code, instruction)
    initial = _packed(code, instruction.args, test.params)
    head, inside, after = out.new_block(), out.new_block(), out.new_block()
    before, carried = out.jump(head), out.fresh_like(initial)
    out.enter(head)
    code.test_for_stop(instruction)
    for values in (test.params, body.params, instruction.results):
        _unpack(code, values, carried)
    code.run(test)
    out.fork(code.values.scalar(test.results[0]), inside, after)
    out.enter(inside)
    code.run(body)
    updated = _packed(code, body.results, test.params)
    out.join(head, carried, (initial, before), (updated, out.jump(head)))
    out.enter(after)


def _emit_divergent_while(code: Lockstep, instruction: Instruction) -> None:
    """A lane's results are set aside when it leaves, so the other iterations blend nothing."""
    out, values, (test, body) = code.out, code.values, instruction.regions
    wanted = [pair for pair in zip(test.params, instruction.results) if pair[1] in code.used]
    sources, results = [source for source, _ in wanted], [result for _, result in wanted]
    count = len(values.starts)
    everyone = (constant(Type("i1", values.width), True),) * count
    entering = [widened(out, v) for v in (code.mask.vectors if code.mask else everyone)]
    starts = dict(zip(test.params, instruction.args))
    entering += _packed(code, [starts[source] for source in sources], results)
    initial = _packed(code, instruction.args, test.params)
    head, retire, inside, after = (out.new_block() for _ in range(4))
    before, carried, state = out.jump(head), out.fresh_like(initial), out.fresh_like(entering)

    out.enter(head)
    code.test_for_stop(instruction)
    _unpack(code, test.params, carried)
    _unpack(code, body.params, carried)
    running = Mask(out, tuple(narrowed(out, vector) for vector in state[:count]))
    code.run(test, running)
    stops = negated(out, values.vectors(test.results[0]))
    leaving = Mask(out, tuple(out.binary("and", *pair) for pair in zip(running.vectors, stops)))
    tested = out.fork(any_of(out, leaving.vectors), retire, inside, expected=False)

    out.enter(retire)
    staying = tuple(out.binary("xor", *pair) for pair in zip(running.vectors, leaving.vectors))
    latest = _packed(code, sources, results)
    finished = list(map(out.select, leaving.vectors * len(results), latest, state[count:]))
    changed = [*(widened(out, vector) for vector in staying), *finished]
    retired = out.fork(any_of(out, staying), inside, after)

    going = out.meet(inside, (state, tested), (changed, retired))
    code.run(body, Mask(out, tuple(narrowed(out, vector) for vector in going[:count])))
    updated = _packed(code, body.results, test.params)
    sides = ([*initial, *entering], before), ([*updated, *going], out.jump(head))
    out.join(head, [*carried, *state], *sides)
    out.enter(after)
    _unpack(code, results, finished)


def emit_branch(code: Lockstep, instruction: Instruction) -> None:
    out, values, results = code.out, code.values, instruction.results
    (condition,), (then, otherwise) = instruction.args, instruction.regions
    if values.are_uniform(condition):

        def side(region: Region) -> list[Register]:
            code.run(region)
            return _packed(code, region.results, results)

        joined = out.either(values.scalar(condition), lambda: side(then), lambda: side(otherwise))
        return _unpack(code, results, joined)
    differing = []
    for n, (result, one, other) in enumerate(zip(results, then.results, otherwise.results)):
        if one is other:
            values[result] = values[one]
        elif result in code.used:
            differing.append(n)
    taken = values.vectors(condition)
    if _is_short(then) and not _is_short(otherwise):
        then, otherwise, taken = otherwise, then, negated(out, taken)
    kept = _side(code, otherwise, negated(out, taken), differing, None)
    _unpack(code, [results[n] for n in differing], _side(code, then, taken, differing, kept))


def _is_short(region: Region) -> bool:
    return len(region.body) <= _MAX_UNTESTED_INSTRUCTIONS and all(
        instruction.is_pure and instruction.op not in _SLOW for instruction in region.body
    )


def _side(
    code: Lockstep,
    region: Region,
    condition: Vectors,
    wanted: Sequence[int],
    kept: Sequence[Register] | None,
) -> Sequence[Register]:
    """Some of the region's results. Lanes that skip it get `kept`, if given, or else anything."""
    out = code.out

    def run(mask: Mask | None) -> list[Register]:
        code.run(region, mask)
        results = [
            widened(out, vector) if region.results[n].dtype is BOOL else vector
            for n in wanted
            for vector in code.values.vectors(region.results[n])
        ]
        if kept is None:
            return results
        return list(
            map(out.select, (mask.vectors if mask else condition) * len(wanted), results, kept)
        )

    if _is_short(region):
        return run(None)
    mask = Mask(out, code.running_and(condition))
    inside, after = out.new_block(), out.new_block()
    before = out.fork(any_of(out, mask.vectors), inside, after)
    out.enter(inside)
    results = run(mask)
    skipped = kept or [constant(result.type, 0) for result in results]
    return out.meet(after, (skipped, before), (results, out.jump(after)))
