"""WGSL's variables, functions and entry point.

Pointer i is binding i. The next binding is a uniform, whose first word is the number of blocks and
whose scalars start at byte 16.
"""

from collections.abc import Sequence

from shoal.graph.dtypes import BOOL, UINT32
from shoal.targets.gpu.source.spelling import Place, Pointer, Variable, braced, offsets_of
from shoal.targets.gpu.source.wgsl_memory import WgslMemory

_HEADER_BYTES = 16
_WAIT = "workgroupBarrier();"
_BUILT_IN = {
    "local_invocation_index": "thread: u32",
    "workgroup_id": "group: vec3<u32>",
    "num_workgroups": "groups: vec3<u32>",
}


class WgslStatements(WgslMemory):
    def position(self, op: str) -> str:
        return f"i32({op})"

    def constant(self, variable: Variable, value: str) -> str:
        return f"let {self._declared(variable)} = {value};"

    def mutable(self, variable: Variable, value: str | None = None) -> str:
        return f"var {self._declared(variable)}{'' if value is None else f' = {value}'};"

    def count(self, index: Variable, start: str, stop: str, step: str) -> str:
        name, dtype = index
        test = self.compute("lt", [name, stop], dtype, BOOL)
        following = self.compute("add", [name, step], dtype, dtype)
        return f"for ({self.mutable(index, start)} {test}; {name} = {following})"

    def forever(self) -> str:
        return "loop"

    def barrier(self) -> str:
        return f"storageBarrier(); {_WAIT}"

    def across(self, op: str, value: Variable, team: int) -> str:
        """A few leaders gather the team, and each lane combines theirs.

        Each round has its own slots, so the next `across` need not wait. The loops' bounds are
        hidden, since llvmpipe takes seconds to compile them unrolled.
        """
        dtype, type_ = value.dtype, self.type(value.dtype)
        stride = max(4 // dtype.itemsize, 1)  # a slot is a word or two
        leaders = 1 << (team.bit_length() - 1) // 2

        def slot(owners: str, thread: str) -> Place:
            array = self.array(pointer := Pointer(owners, dtype, "shared", True))
            array.length = max(array.length, self.threads * stride * dtype.itemsize // 4)
            return Place(pointer, f"(({thread}) * {stride}u)")

        def share(owners: str) -> list[str]:
            return self.store(slot(owners, "thread"), ["a"] * stride, True)

        def fold(owners: str, first: str, start: int, stop: int, step: int) -> list[str]:
            combined = self.compute(op, "ab", dtype, dtype)
            bounds = f"{start}u", f"({stop}u + zeros.x)", f"{step}u"
            lines = self.load(slot(owners, f"{first} + n"), ["b"], False)
            lines.append(f"a = select({combined}, b, n == 0u);")
            return braced(self.count(Variable("n", UINT32), *bounds), lines)

        gather = [*fold("lanes", "thread", leaders, team, leaders), *share("leaders")]
        body = ["var a = own;", f"let lane = thread % {team}u;", *share("lanes"), _WAIT]
        body += [*braced(f"if (lane < {leaders}u)", gather), _WAIT]
        body += [*fold("leaders", "thread - lane", 0, leaders, 1), "return a;"]
        name, params = f"across{team}_{op}_{dtype.name}", f"own: {type_}, thread: u32"
        return f"{self.helper(name, params, type_, body)}({value.name}, thread)"

    def subroutine(
        self, name: str, params: Sequence[Variable], body: list[str], results: Sequence[Variable]
    ) -> None:
        fields = [f"r{n}: {self.type(result.dtype)}," for n, result in enumerate(results)]
        self.definitions[f"{name}_results"] = braced(f"struct {name}_results", fields)
        gather = f"return {name}_results({', '.join(result.name for result in results)});"
        self.helper(
            name, ", ".join(map(self._declared, params)), f"{name}_results", [*body, gather]
        )

    def call(self, name: str, args: Sequence[str], results: Sequence[Variable]) -> list[str]:
        whole = f"{results[0].name}_all"
        return [
            f"let {whole} = {name}({', '.join(args)});",
            *(self.constant(result, f"{whole}.r{n}") for n, result in enumerate(results)),
        ]

    def kernel(
        self,
        name: str,
        pointers: Sequence[Pointer],
        scalars: Sequence[Variable],
        body: list[str],
        scalars_in_buffer: bool,
    ) -> str:
        offsets = [_HEADER_BYTES + n for n in offsets_of(scalar.dtype for scalar in scalars)]
        vectors = max(offsets, default=0) // 16 + 1
        words = [f"arguments[{n}].{component}" for n in range(vectors) for component in "xyzw"]
        opening = [
            "let block = group.x + group.y * groups.x;",
            "if (block >= arguments[0].x) { return; }",
            "zeros = vec2(arguments[0].x >> 31u, groups.z - 1u);",
            *(self.constant(s, self.field(words, n, s.dtype)) for s, n in zip(scalars, offsets)),
        ]
        uniform = f"var<uniform> arguments: array<vec4<u32>, {vectors}>;"
        params = ",".join(f"\n    @builtin({what}) {param}" for what, param in _BUILT_IN.items())
        entry_point = f"@compute @workgroup_size({self.threads})\nfn {name}({params}\n)"
        main = braced(entry_point, self.entry(opening + body))
        sections = [
            *(self.declaration(self.array(pointer), n) for n, pointer in enumerate(pointers)),
            [f"@group(0) @binding({len(pointers)}) {uniform}"],
            *(self.declaration(array) for array in self.arrays.values() if array.length),
            ["var<private> zeros: vec2<u32>;  // which keep the compiler from rearranging floats"],
            *self.definitions.values(),
            main,
        ]
        return "\n\n".join("\n".join(lines) for lines in sections) + "\n"

    def entry(self, body: list[str]) -> list[str]:
        """The entry point's statements, given the kernel's."""
        return body

    def _declared(self, variable: Variable) -> str:
        return f"{variable.name}: {self.type(variable.dtype)}"
