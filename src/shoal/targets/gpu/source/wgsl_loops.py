"""Notices when llvmpipe has cut a kernel's loops short.

It gives each group of threads 65,535 iterations in all, and after those runs every loop's body just
once, with no sign. So a kernel with loops ends with one more, and sounds an alarm if that stops
early. The alarm is a texture, as a kernel may need every storage binding for its arrays.
"""

from shoal.graph.dtypes import UINT32
from shoal.targets.gpu.source.spelling import Variable, braced
from shoal.targets.gpu.source.wgsl_statements import WgslStatements

LIMITED_LOOPS = "limited-loops"  # a feature of our own
ALARM = "@group(1) @binding(0) var alarm: texture_storage_2d<r32uint, write>;"


class WgslLoops(WgslStatements):
    _has_loops = False

    def count(self, index: Variable, start: str, stop: str, step: str) -> str:
        self._has_loops = True
        return super().count(index, start, stop, step)

    def forever(self) -> str:
        self._has_loops = True
        return super().forever()

    def entry(self, body: list[str]) -> list[str]:
        if not self._has_loops or LIMITED_LOOPS not in self.features:
            return body
        self.definitions["alarm"] = [ALARM]
        work = self.helper("work", "thread: u32, group: vec3<u32>, groups: vec3<u32>", "", body)
        # The compiler cannot tell that `groups.z` is 1, nor reckon the laps from their number.
        return [
            f"{work}(thread, group, groups);",
            self.mutable(Variable("laps", UINT32), "groups.z"),
            *braced("while (laps < 27u)", ["laps *= 3u;"]),
            *braced("if (laps != 27u)", ["textureStore(alarm, vec2(0u), vec4(1u));"]),
        ]
