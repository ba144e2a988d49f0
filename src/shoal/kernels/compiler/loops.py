"""Loops. A body is compiled until the types and ranges of the variables that it carries settle.

total = 0.0
for k in range(n):      first with `total` a Python float, which the body leaves as a float32;
    total += a[k]       so again with a float32, which holds
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shoal.errors import KernelError
from shoal.graph.dtypes import INT64, value_range
from shoal.ir.program import Region
from shoal.ir.value import Value
from shoal.kernels.compiler import flow
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import (
    negation,
    value_of,
)
from shoal.kernels.compiler.facts import Atom, Facts, Linear
from shoal.kernels.compiler.flow import BREAK, CONTINUE, NEXT, RESULT, RETURN, Exit, Outcome, Step
from shoal.kernels.compiler.slots import Slots, leaves
from shoal.kernels.compiler.terms import (
    UNASSIGNED,
    Scalar,
    Spread,
    Term,
    Unusable,
    form_of,
    held_as,
    spread_of,
)

# Besides the user's variables, a loop may carry these.
_LEFT = "what is left in "
_BROKE, _RETURNED, _STOPPED, _COUNTER = "has broken", "has returned", "has stopped", "the counter"


class Counting(NamedTuple):
    """`range(start, stop, step)`, where the step is positive and cannot overflow."""

    start: Term
    stop: Term
    step: Term


def unrolled(context: Context, bodies: Sequence[Step], otherwise: Step) -> Outcome:
    left = f"break out of {id(bodies)}"
    outcome, copies = flow.leave(context), context.copies
    context.copies *= len(bodies)
    for body in bodies:

        def step(body: Step = body) -> Outcome:
            return flow.reroute(context, flow.reroute(context, body(), CONTINUE, NEXT), BREAK, left)

        outcome = flow.then(context, outcome, step)
    context.copies = copies
    return flow.reroute(context, flow.then(context, outcome, otherwise), left, NEXT)


class Loop:
    """`control` is a count, or a test. `body` takes the counter. `assigned` are its variables."""

    def __init__(
        self,
        context: Context,
        control: Counting | Callable[[], Term],
        body: Callable[[Term], Outcome],
        assigned: Iterable[str],
    ) -> None:
        self.context, self.control, self.body = context, control, body
        self.counting = control if isinstance(control, Counting) else None
        self.entry, self.assigned = flow.leave(context)[NEXT], sorted(assigned)
        self.initial = {**context.variables, _BROKE: False, _RETURNED: False, _STOPPED: False}
        self.spread = spread_of(*self.counting or ())  # of the number of iterations
        self.exit_line = context.line
        self.slots = Slots(context)
        self.ends_by_test = True
        self.outcome: Outcome = {}
        for name in self.assigned:
            self.slots.widen(name, self.initial.get(name, UNASSIGNED), context.facts)

    def compile(self, otherwise: Step | None) -> Outcome:
        context, divergence = self.context, self.context.divergence
        while True:
            before = dict(self.slots.terms), self.spread
            if self.spread is Spread.VARYING:
                context.divergence = divergence or self.exit_line
            regions = self._draft()
            if before == (self.slots.terms, self.spread):
                break
        context.divergence, context.line = divergence, self.entry.line
        flow.resume(context, self.entry)
        bounds = [value_of(context, bound) for bound in self.counting or ()]
        initial = self.slots.values(self.initial)
        if len(regions) == 1:
            results = context.builder.attach("loop", bounds + initial, *regions)
        else:
            results = context.builder.attach("while", bounds[:1] + initial, *regions)
        outcome = self._after(
            self.slots.read(results[bool(bounds) and len(regions) > 1 :], self.spread)
        )
        left = f"break out of {id(self)}"
        outcome = flow.reroute(context, outcome, BREAK, left if otherwise else NEXT)
        if otherwise:
            outcome = flow.reroute(context, flow.then(context, outcome, otherwise), left, NEXT)
        return outcome

    def _draft(self) -> list[Region]:
        context, counting, slots = self.context, self.counting, dict(self.slots.terms)
        dtypes = [INT64] * bool(counting) + self.slots.dtypes()
        regions = []
        flow.resume(context, self.entry)
        context.line = self.entry.line
        is_counted = counting and self.spread is Spread.UNIFORM and _STOPPED not in slots
        condition, tested = True, {}
        if not is_counted:
            with context.builder.draft(dtypes, repeats=True) as region:
                tested = self._enter(region.params)
                condition = self._test(tested)
                region.results = (value_of(context, condition, held_as(bool)),)
            regions.append(region)
        with context.builder.draft(dtypes, repeats=True) as region:
            carried = self._enter(region.params)
            if counting:
                counter = self._counter(counting, region.params[0])
            else:
                counter = None
                self._assume(condition, tested, carried)
            end = self._end(self.body(counter), carried)
            if self.slots.terms == slots:
                step = [] if is_counted or not counting else [value_of(context, counting.step)]
                region.results = (*[region.params[0] + s for s in step], *self.slots.values(end))
        return [*regions, region]

    def _enter(self, params: Sequence[Value]) -> dict[str, Term]:
        carried = self.slots.read(params[bool(self.counting) :], self.spread)
        self.context.variables = self.entry.variables | {
            name: carried[name] for name in self.assigned
        }
        if self.counting:
            carried[_COUNTER] = Scalar(params[0], int, self.spread)
        return carried

    def _test(self, carried: dict[str, Term]) -> Term:
        context, going = self.context, negation(self.context, carried.get(_STOPPED, False))
        if isinstance(self.control, Counting):
            is_short = carried[_COUNTER].value < value_of(context, self.control.stop)
            return Scalar(is_short & value_of(context, going, is_short.dtype), bool, self.spread)
        control = self.control

        def test() -> Term:
            answer = control()
            self.ends_by_test = answer is not True
            return answer

        condition = flow.short_circuit(context, True, going, test)
        self.spread = max(self.spread, spread_of(condition))
        return condition

    def _assume(self, condition: Term, tested: dict[str, Term], carried: dict[str, Term]) -> None:
        """The test saw the same numbers as the body does, under other names."""
        if isinstance(condition, Scalar):
            pairs = zip(leaves(*tested.values()), leaves(*carried.values()))
            atoms = {a.value.number: form_of(b) for a, b in pairs if held_as(a.type).kind in "iu"}
            for form in condition.implies[True]:
                terms = [atoms.get(atom.age, Linear.of(atom)) * n for atom, n in form.terms]
                self.context.assume(sum(terms, Linear((), form.constant)))

    def _counter(self, counting: Counting, value: Value) -> Scalar:
        start, stop, step = map(form_of, counting)
        multiple = math.gcd(start.multiple, step.multiple)
        form = Linear.of(Atom(value.number, *value_range(INT64), multiple))
        self.context.assume(form - start, stop - 1 - form)
        return Scalar(value, int, self.spread, form)

    def _end(self, outcome: Outcome, carried: dict[str, Term]) -> dict[str, Term]:
        """The variables after one iteration, which the slots are widened to hold."""
        context = self.context
        self.outcome = outcome = flow.reroute(context, outcome, CONTINUE, NEXT)
        if not outcome:
            raise KernelError("this loop's body never ends; give its inner loop a way out")
        found: dict[str, Term] = {}

        def carry(key: str, term: Term, facts: Facts) -> None:
            found[key] = term
            self.slots.widen(key, term, facts)

        if ways := {way: outcome[way] for way in (NEXT, BREAK) if way in outcome}:
            merged = flow.reroute(context, ways, BREAK, NEXT)[NEXT]
            for name in self.assigned:
                if self._is_shared(name):
                    carry(name, merged.variables.get(name, UNASSIGNED), merged.facts)
                if not self._is_shared(name):
                    last = merged if self.ends_by_test else ways.get(BREAK, merged)
                    carry(_LEFT + name, last.variables.get(name, UNASSIGNED), last.facts)
        exits = {_BROKE: outcome.get(BREAK), _RETURNED: outcome.get(RETURN)}
        flags = {name: exit.condition for name, exit in exits.items() if exit}
        if flags:
            stops = [value_of(context, flag, held_as(bool)) for flag in flags.values()]
            stopped = stops[0] if len(stops) == 1 else stops[0] | stops[1]
            flags[_STOPPED] = Scalar(stopped, bool, spread := spread_of(*flags.values()))
            if spread > self.spread:
                self.spread, self.exit_line = spread, next(e.line for e in exits.values() if e)
        if RETURN in outcome:
            carry(RESULT, outcome[RETURN].variables[RESULT], outcome[RETURN].facts)
        for name, flag in flags.items():
            carry(name, flag, context.facts)
        return carried | found

    def _is_shared(self, name: str) -> bool:
        """Whether a variable passes from one iteration to the next, and not just out."""
        return not isinstance(self.slots.terms[name], Unusable)

    def _after(self, carried: dict[str, Term]) -> Outcome:
        context, counting = self.context, self.counting
        has_run = counting and context.facts.proves(
            form_of(counting.stop) - form_of(counting.start) - 1
        )
        variables = dict(self.entry.variables)
        for name in self.assigned:
            is_left = not self._is_shared(name) and (has_run or not self.ends_by_test)
            variables[name] = carried.get(_LEFT + name, UNASSIGNED) if is_left else carried[name]
        outcome: Outcome = {}
        if self.ends_by_test and (NEXT in self.outcome or not has_run):
            going = negation(context, carried.get(_STOPPED, False))
            outcome[NEXT] = Exit(going, variables, context.facts, context.line)
        for way, flag in ((BREAK, _BROKE), (RETURN, _RETURNED)):
            if way in self.outcome:
                kept = variables if way == BREAK else {RESULT: carried[RESULT]}
                outcome[way] = replace(
                    self.outcome[way], condition=carried[flag], variables=kept, facts=context.facts
                )
        return flow.settled(outcome)
