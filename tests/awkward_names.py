"""Names and strings that mean something to a compiler, or to the code that Shoal writes."""

import keyword
import re
import unicodedata

_C = """
    auto char const double enum extern float goto inline int long register restrict short signed
    sizeof static struct switch typedef union unsigned void volatile asm bool new this template
    operator namespace typeof xor compl main printf NULL I errno linux unix defined size_t int8_t
    complex stdin st_mtime sa_handler M_PI NAN EOF __LINE__ __FILE__ __attribute__ _Pragma
"""
_GPU = """
    threadIdx blockIdx blockDim warpSize __syncthreads __shared__ atomicAdd dim3 float4 kernel
    __kernel __global local constant half uint uchar barrier get_global_id read_only image2d_t
    pipe generic sqrt min select clamp cl_khr_fp64 CLK_LOCAL_MEM_FENCE fn let var loop continuing
    override alias enable self array atomic ptr vec4 f32 i32 u32 bitcast workgroupBarrier filter
"""
_HARDWARE = """
    abs all architecture begin block buffer bus end entity file inout label map mod next of on
    open others out port process range signal then to type units wait when ieee std work clk rst
    ce std_logic resize to_01 rising_edge line text always never abort before eventually assume
    cover default inherit strong sync_abort async_abort next_a next_event within until_ prev rose
    wire reg module input output assign initial table event time real logic bit byte pulldown
    pulsestyle_onevent pulsestyle_ondetect sync_accept_on sync_reject_on wreal n12_o n12 n7_q
    translate_off pragma synthesis verilator
"""
_FORTRAN_AND_LLVM = """
    function result interface use kind value intent size sum c_int C_Float iso_c_binding
    define declare entry ret br i64 poison undef llvm memcpy run table0 stage0 driver0
"""
_OURS = """
    x X x_ x_0 x_1 x_2 x_0_get x_0_all x_tdata x_held x_back_1 v v0 v1 v2 v3 out0 result0 shoal
    workspace Pool workers scalars arguments thread has_failed bad_index advance stage_1 u_stage_1
    scalar0 data0 valid circuit tb inf nan _x __x x__ __x__ x__y _ __ _1 _0
"""
WORDS = [*dict.fromkeys((_C + _GPU + _HARDWARE + _FORTRAN_AND_LLVM + _OURS).split())]

# Python takes these as identifiers too. The last two letters are ASCII in lower case or in NFKD.
LETTERS = ["größe", "grosse", "温度", "湿度", "λ", "é", "e", "İ", "\u212a", "\uff49\uff46\uff46"]
LONG = ["a" * 130, "a" * 1100, "a" * 1099 + "b", "é" * 300]
TEXTS = [
    "", " ", "2d", "a b", "a-b", "a.b", "../a", "a/b", 'a"b', "a'b", "`a`", "a\\", "\\u0041", "??/",
    "a\nb", "a\r\n#error", "a\0b", "a\x0cb", "a\u2028b", "\u202ea", "\ud800", "😀", "%s%n",
    "%", "{}", "{name}", "$name", "*/ #error /*", "// a", "-- a", "(* a *)", "! a &", "; a", "@a",
    "a|b",
]  # fmt: skip


def as_identifiers(names):
    """Distinct names for Python's variables. A keyword is put in upper case."""
    plain = (unicodedata.normalize("NFKC", name) for name in names if name.isidentifier())
    return [*dict.fromkeys(name.upper() if keyword.iskeyword(name) else name for name in plain)]


def names_in(source):
    """Each identifier, and what it is without a number that made it distinct."""
    found = re.findall(r"\b[A-Za-z_]\w*", source)
    return [*dict.fromkeys([*found, *(re.sub(r"_\d+$", "", name) for name in found)])]
