"""Legal, distinct identifiers and harmless comments from any text."""

from __future__ import annotations

import re
import unicodedata

_VHDL = """
    abs access after alias all and architecture array assert assume assume_guarantee attribute begin
    block body buffer bus case component configuration constant context cover default disconnect
    downto else elsif end entity exit fairness file for force function generate generic group
    guarded if impure in inertial inherit inout is label library linkage literal loop map mod nand
    new next nor not null of on open or others out package parameter port postponed private
    procedure process property protected pure range record register reject release rem report
    restrict restrict_guarantee return rol ror select sequence severity shared signal sla sll sra
    srl strong subtype then to transport type unaffected units until use variable view vmode vpkg
    vprop vunit wait when while with xnor xor
"""
# Synthesis carries names into Verilog unescaped.
_VERILOG = """
    accept_on always always_comb always_ff always_latch assign automatic before bind bins binsof
    bit break buf bufif0 bufif1 byte casex casez cell chandle checker class clocking cmos config
    const constraint continue covergroup coverpoint cross deassign defparam design disable dist do
    edge endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup
    endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify
    endtable endtask enum event eventually expect export extends extern final first_match foreach
    forever fork forkjoin genvar global highz0 highz1 iff ifnone ignore_bins illegal_bins implements
    implies import incdir include initial input inside instance int interconnect interface intersect
    join join_any join_none large let liblist local localparam logic longint macromodule mailbox
    matches medium modport module negedge nettype nexttime nmos noshowcancelled notif0 notif1 output
    packed pmos posedge primitive priority program pull0 pull1 pulldown pullup rand randc randcase
    randsequence rcmos real realtime ref reg reject_on repeat rnmos rpmos rtran rtranif0 rtranif1
    s_always s_eventually s_nexttime s_until s_until_with scalared semaphore shortint shortreal
    pulsestyle_ondetect pulsestyle_onevent sync_accept_on sync_reject_on wreal
    showcancelled small soft solve specify specparam static strong0 strong1 struct super supply0
    supply1 table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri
    tri0 tri1 triand trior trireg typedef union unique unique0 until_with untyped uwire var vectored
    virtual void wait_order wand weak weak0 weak1 wildcard wire within wor
"""
# What the generated text itself refers to.
_IN_USE = """
    ieee std work std_logic_1164 numeric_std std_logic std_ulogic std_logic_vector signed unsigned
    boolean integer natural positive string true false resize to_integer to_signed to_unsigned
    to_01 rising_edge clk rst ce rtl
"""
RESERVED = frozenset((_VHDL + _VERILOG + _IN_USE).split())
_LONGEST_STEM = 64
_LONGEST = 120  # Verilator renames a longer port, and a port's vectors are in a file of its name


def is_identifier(text: str) -> bool:
    is_well_formed = re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", text) is not None
    return is_well_formed and len(text) <= _LONGEST and text.lower() not in RESERVED


def stem_of(text: str) -> str:
    """It is well formed and leaves room for a suffix, but may be a reserved word."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall(r"[A-Za-z0-9]+", plain[:_LONGEST_STEM]))
    return stem if stem[:1].isalpha() else f"v{stem}"


def comment(text: str) -> str:
    """One line of ASCII, which no tool takes for a directive."""
    line = " ".join(text.split()).encode("ascii", "backslashreplace").decode()
    line = re.sub(r"[^ -~]", "?", line)
    is_directive = re.match(r"(?i)(pragma|synthesis|synopsys|psl|rtl_synthesis)\b", line)
    return f"-- ({line})" if is_directive else f"-- {line}".rstrip()


class Names:
    """The identifiers of one scope, which must differ in more than case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, text: str) -> str:
        """`text` itself if that is legal and free, and otherwise something like it."""
        stem = stem_of(text)
        name = text if is_identifier(text) else stem
        # GHDL's synthesis names its own nets like n12_o.
        while name.lower() in self._taken or not is_identifier(name) or _is_a_net(name):
            count = self._counts[stem.lower()] = self._counts.get(stem.lower(), 0) + 1
            name = f"{stem}_{count}"
        self._taken.add(name.lower())
        return name


def _is_a_net(name: str) -> bool:
    return re.fullmatch(r"n\d+_(o|q|data)", name.lower()) is not None
