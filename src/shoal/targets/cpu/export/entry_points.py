"""The three functions that an exported object defines, and the arrays that it holds."""

from collections.abc import Sequence
from pathlib import Path

from shoal.graph.constants import SLOT_BYTES
from shoal.graph.site import GuardSite
from shoal.schedule.plan import Plan
from shoal.targets.cpu.executable import slots_of
from shoal.targets.cpu.export.calling import Passed, passing
from shoal.targets.cpu.export.linking import Job
from shoal.targets.cpu.export.signature import Signature, Status
from shoal.targets.cpu.export.workspace import Workspace, lay_out
from shoal.targets.cpu.llvm.machine import Processor
from shoal.targets.cpu.llvm.memory import CACHE_LINE, I64, POINTER
from shoal.targets.cpu.llvm.text import Register, Type, Writer, constant
from shoal.targets.failures import checks_of
from shoal.targets.interface import Definition

_EXPORTED = """
define i64 @"{name}_workspace_size"(i32 %workers) nounwind {{
  %is_positive = icmp sgt i32 %workers, 0
  %some = select i1 %is_positive, i32 %workers, i32 1
  %count = zext i32 %some to i64
  %scratch = mul i64 %count, {scratch_bytes}
  %total = add i64 %scratch, {shared_bytes}
  ret i64 %total
}}

define i32 @"{name}_with_workspace"({arguments}{extras}) nounwind {{
  %status = call i32 @run({arguments}{extras})
  ret i32 %status
}}

define i32 @"{name}"({bare_arguments}) nounwind {{
  %workspace = call ptr @"malloc"(i64 {serial_bytes})
  %has_failed = icmp eq ptr %workspace, null
  br i1 %has_failed, label %failed, label %allocated
failed:
  ret i32 {out_of_memory}
allocated:
  %status = call i32 @run({arguments}ptr %workspace, i32 1, ptr null, ptr null)
  call void @"free"(ptr %workspace)
  ret i32 %status
}}

define internal i32 @run({arguments}{extras}) nounwind {{
{body}
}}
"""
_EXTRAS = "ptr %workspace, i32 %workers, ptr %parallel_for, ptr %pool"
_WORKSPACE, _WORKERS = Register(POINTER, "%workspace"), Register(Type("i32"), "%workers")


def entry_points(
    program: Definition, plan: Plan, jobs: Sequence[Job], signature: Signature, processor: Processor
) -> str:
    output_bytes = [argument.nbytes for argument in signature.arguments if argument.is_output]
    workspace = lay_out(plan, slots_of(program.graph), jobs, output_bytes)
    passed = passing(signature.arguments, processor)
    run = _RunWriter(program, signature, workspace)
    run.write(plan, jobs, passed)
    functions = _EXPORTED.format(
        name=signature.name,
        arguments="".join(f"{each}, " for each in passed),
        bare_arguments=", ".join(map(str, passed)),
        extras=_EXTRAS,
        scratch_bytes=workspace.scratch_bytes,
        shared_bytes=workspace.shared_bytes,
        serial_bytes=workspace.shared_bytes + workspace.scratch_bytes,
        out_of_memory=int(Status.OUT_OF_MEMORY),
        body=run.out.text(),
    )
    return "\n".join(
        [Path(__file__).with_name("runtime.ll").read_text("utf-8"), functions, *run.data]
    )


class _RunWriter:
    """Does what `CpuExecutable.run` does in Python."""

    def __init__(self, program: Definition, signature: Signature, workspace: Workspace) -> None:
        self.program, self.signature, self.workspace = program, signature, workspace
        self.out = Writer({})
        self.data: list[str] = []

    def write(self, plan: Plan, jobs: Sequence[Job], passed: Sequence[Passed]) -> None:
        out, workspace, count = self.out, self.workspace, len(self.program.parameters)
        addresses = [self.address_of(each) for each in passed]
        self.check_arguments(addresses)
        inputs, outputs = addresses[:count], addresses[count:]
        inputs += [self.stored(array.tobytes()) for array in self.program.captured]
        start = out.cast("ptrtoint", self.after(_WORKSPACE, CACHE_LINE - 1), I64)
        base = out.cast("inttoptr", out.binary("and", start, constant(I64, -CACHE_LINE)), POINTER)
        buffers = dict(enumerate(inputs))
        buffers |= {buffer: outputs[number] for buffer, number in workspace.outputs.items()}
        buffers |= {buffer: self.after(base, at) for buffer, at in workspace.offsets.items()}
        self.fill_slots(base, [buffers[number] for number in sorted(buffers)])
        scratch = out.cast("ptrtoint", self.after(base, workspace.scratch_offset), I64)
        for job in jobs:
            self.sweep(job, base, scratch)
        self.check_statuses(base)
        for buffer, output, argument in zip(
            plan.outputs, outputs, self.signature.arguments[count:]
        ):
            if buffers[buffer] != output:
                self.copy(output, buffers[buffer], argument.nbytes)
        out.block.exit = f"ret i32 {int(Status.SUCCESS)}"

    def address_of(self, passed: Passed) -> Register:
        if passed.is_address:
            return passed.registers[0]
        cell = self.out.emit(POINTER, "alloca [2 x double]")
        for number, part in enumerate(passed.registers):
            self.out.do(f"store {part}, {self.after(cell, 8 * number)}")
        return cell

    def check_arguments(self, addresses: Sequence[Register]) -> None:
        out = self.out
        arrays = [pair for pair in zip(addresses, self.signature.arguments) if pair[1].nbytes]
        size = out.emit(I64, f'call i64 @"{self.signature.name}_workspace_size"({_WORKERS})')
        spans = [(address, constant(I64, each.nbytes)) for address, each in arrays]
        spans.append((_WORKSPACE, size))
        table = out.emit(POINTER, f"alloca [2 x i64], i64 {len(spans)}")
        for number, (address, nbytes) in enumerate(spans):
            start = out.cast("ptrtoint", address, I64)
            out.do(f"store {start}, {self.after(table, 16 * number)}")
            out.do(
                f"store {out.binary('add', start, nbytes)}, {self.after(table, 16 * number + 8)}"
            )
        inputs = sum(not each.is_output for _, each in arrays)
        call = f"call i1 @are_unusable({table}, i64 {inputs}, i64 {len(spans)})"
        self.fail_if(out.emit(Type("i1"), call), Status.BAD_ARGUMENT)
        has_none = out.compare("icmp slt", _WORKERS, constant(_WORKERS.type, 1))
        self.fail_if(has_none, Status.BAD_ARGUMENT)

    def fill_slots(self, slots: Register, buffers: Sequence[Register]) -> None:
        fixed = bytes(SLOT_BYTES * len(checks_of(self.program.graph))) + self.program.scalars
        self.copy(slots, self.stored(fixed), len(fixed))
        for number, buffer in enumerate(buffers):
            self.out.do(f"store {buffer}, {self.after(slots, len(fixed) + SLOT_BYTES * number)}")

    def sweep(self, job: Job, slots: Register, scratch: Register) -> None:
        out, type_ = self.out, Type("%Job")
        known = f"ptr @{job.driver}, ptr @{job.table}, i64 {job.tasks}"
        fields = f"{{{known}, ptr null, i64 0, i64 {self.workspace.scratch_bytes}}}"
        record = out.emit(type_, f"insertvalue %Job {fields}, {slots}, 3")
        record = out.emit(type_, f"insertvalue {record}, {scratch}, 4")
        out.do(f"call void @sweep({record}, {_WORKERS}, ptr %parallel_for, ptr %pool)")

    def check_statuses(self, slots: Register) -> None:
        for number, (entry, _) in enumerate(checks_of(self.program.graph)):
            index = self.out.emit(I64, f"load i64, {self.after(slots, SLOT_BYTES * number)}")
            is_guard = isinstance(self.program.sites.get(entry), GuardSite)
            has_failed = self.out.compare("icmp ne", index, constant(I64, 0))
            self.fail_if(has_failed, Status.FAILED_CHECK if is_guard else Status.BAD_INDEX)

    def fail_if(self, condition: Register, status: Status) -> None:
        failed, passed = self.out.new_block(), self.out.new_block()
        self.out.fork(condition, failed, passed)
        self.out.enter(failed).exit = f"ret i32 {int(status)}"
        self.out.enter(passed)

    def stored(self, contents: bytes) -> Register:
        name, text = f"@data{len(self.data)}", "\\" + contents.hex("\\") if contents else ""
        array = f'[{len(contents)} x i8] c"{text}"'
        self.data.append(f"{name} = private constant {array}, align {CACHE_LINE}")
        return Register(POINTER, name)

    def copy(self, destination: Register, source: Register, nbytes: int) -> None:
        if nbytes:
            self.out.emit(POINTER, f'call ptr @"memcpy"({destination}, {source}, i64 {nbytes})')

    def after(self, address: Register, nbytes: int) -> Register:
        return self.out.emit(POINTER, f"getelementptr i8, {address}, i64 {nbytes}")
