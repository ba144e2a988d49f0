"""OpenCL C 1.2."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from shoal.graph.dtypes import DType
from shoal.targets.gpu.source.c_atomics import CAtomics
from shoal.targets.gpu.source.spelling import Dialect, Space, Variable, braced, unsigned

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_ATOMICS = {"exchange": "xchg", "compare_exchange": "cmpxchg"}
_BASE_ATOMICS = ("add", "exchange", "compare_exchange")
_SMALL_TEAM = 8  # up to here, each lane combines all of its team's values itself


class _OpenCL(CAtomics):
    pointer_spaces: ClassVar[Mapping[Space, str]] = {
        "global": "__global ",
        "shared": "__local ",
        "local": "",
    }
    constant_array = "__constant "
    inline_function = "static inline "
    outlined_function = "static __attribute__((noinline)) "
    restrict = "restrict "
    natives: ClassVar[Mapping[str, str]] = {
        "pow": "pow({}, {})",
        "fast_divide": "native_divide({}, {})",
        **{f"fast_{f}": f"native_{f}({{}})" for f in ("sqrt", "exp2", "log2", "sin", "cos")},
    }

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._extensions: set[str] = set()

    def preamble(self) -> list[str]:
        extensions = sorted(self._extensions | ({"fp64"} if self.uses_float64 else set()))
        return [
            "#pragma OPENCL FP_CONTRACT OFF",
            *(f"#pragma OPENCL EXTENSION cl_khr_{name} : enable" for name in extensions),
            *(f"typedef {name} i{n}; typedef u{name} u{n};" for n, name in _INTEGERS.items()),
        ]

    def entry_point(self) -> str:
        return f"__kernel __attribute__((reqd_work_group_size({self.threads}, 1, 1))) void"

    def position(self, op: str) -> str:
        return "(i32)get_local_id(0)" if op == "thread" else "(i32)get_group_id(0)"

    def shared_array(self, element: str, name: str, length: int) -> str:
        """The offset is always 0. PoCL can crash on a cast of an address that is a constant."""
        return (
            f"__local {element} {name}_all[{length}] __attribute__((aligned(16))); "
            f"__local {element}* const {name} = {name}_all + get_global_offset(1);"
        )

    def barrier(self) -> str:
        return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

    def fence(self) -> str:
        return "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

    def builtin(self, name: str, dtype: DType) -> str:
        return "mul_hi" if name == "mulhi" else name

    def reinterpreter(self, dtype: DType, to_float: bool) -> str:
        return f"as_{self._own_type(dtype if to_float else unsigned(dtype))}"

    def vector_type(self, dtype: DType, length: int) -> str:
        return f"{self._own_type(dtype)}{length}"

    def vector(self, dtype: DType, components: Sequence[str]) -> str:
        return f"({self.vector_type(dtype, len(components))})({', '.join(components)})"

    def native_atomic(self, op: str, dtype: DType) -> str | None:
        if dtype.kind == "f":
            return None
        if dtype.itemsize == 4:
            return f"atomic_{_ATOMICS.get(op, op)}"
        self._extensions.add(f"int64_{'base' if op in _BASE_ATOMICS else 'extended'}_atomics")
        return f"atom_{_ATOMICS.get(op, op)}"

    def peek(self, word: str, dtype: DType) -> str:
        """A plain read would be a data race."""
        return f"{self.native_atomic('add', dtype)}({word}, {self.literal(0, dtype)})"

    def across(self, op: str, value: Variable, team: int) -> str:
        """In at most two rounds: a few leaders gather the team, and each lane combines those.

        Its loops and its branch are outlined. Among barriers they make PoCL's build time grow
        faster than the number of `across`es: 8.7 s for eight of them, against 1.6 s.
        """
        dtype, type_ = value.dtype, self.type(value.dtype)
        name, slots = f"across{team}_{op}_{dtype.name}", self.pointer_type(dtype, "shared")
        leaders = team if team <= _SMALL_TEAM else 1 << (team.bit_length() - 1) // 2
        combine = [
            f"const {type_} b = slots[n];",
            f"a = {self.compute(op, ['a', 'b'], dtype, dtype)};",
        ]

        def fold(stop: int, step: int) -> list[str]:
            loop = f"for (i32 n = {step}; n < {stop}; n += {step})"
            return [f"{type_} a = slots[0];", *braced(loop, combine)]

        wait = "barrier(CLK_LOCAL_MEM_FENCE);"
        body = [f"const i32 lane = get_local_id(0) % {team};", "slots += get_local_id(0);"]
        body += ["slots[0] = a;", wait]
        if leaders < team:
            self.definitions[f"{name}_gather"] = braced(
                f"{self.outlined_function}void {name}_gather({slots} slots, i32 lane)",
                braced(f"if (lane < {leaders})", [*fold(team, leaders), "slots[0] = a;"]),
            )
            body += [f"{name}_gather(slots, lane);", wait]
        self.definitions[f"{name}_finish"] = braced(
            f"{self.outlined_function}{type_} {name}_finish(const {slots} slots)",
            [*fold(leaders, 1), "return a;"],
        )
        body += [f"a = {name}_finish(slots - lane);", f"{wait}  // before the slots are used again"]
        self.helper(name, dtype, [f"{type_} a", f"{slots} slots"], [*body, "return a;"])
        return f"{name}({value.name}, {self.team_slots(dtype, self.threads)})"

    def _own_type(self, dtype: DType) -> str:
        if dtype.kind == "f":
            return self.type(dtype)
        return ("u" if dtype.kind == "u" else "") + _INTEGERS[8 * dtype.itemsize]


OPENCL = Dialect(
    "opencl", ("-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt", "-w"), _OpenCL
)
