"""Names that mean nothing else in C, C++ or Fortran."""

import ctypes
import re
import unicodedata
from collections.abc import Iterable

_MAX_ARGUMENT_LENGTH = 24

# Keywords of C23 and C++23, and lower-case macros of compilers and common headers.
# Fortran reserves no words.
_RESERVED = re.compile(
    r"""align(as|of) | and(_eq)? | asm | assert | auto | bit(and|or) | bool | break | case | catch
    | char | class | co_(await|return|yield) | compl | complex | concept | const(_cast)?
    | const(eval|expr|init) | continue | decltype | default | delete | do | double | else | enum
    | (dynamic|reinterpret|static)_cast | errno | explicit | export | extern | false | far | float
    | for | friend | goto | i386 | if | imaginary | inline | int | interface | linux | long
    | math_errhandling | mutable | namespace | near | new | noexcept | noreturn | not(_eq)?
    | nullptr | offsetof | operator | x?or(_eq)? | private | protected | public | register
    | requires | restrict | return | short | (un)?signed | sizeof | static(_assert)? | std
    | std(in|out|err) | struct | switch | template | this | thread_local | throw | true | try
    | type(def|id|name|of|of_unqual) | union | unix | using | virtual | void | volatile | while
    | d_fileno | h_(addr|errno) | s6_addr(16|32)? | sa_(handler|sigaction) | sched_priority
    | si_(addr(_lsb)?|arch|band|call_addr|fd|int|lower|overrun|pid|pkey|ptr|status|[su]time)
    | si_(syscall|timerid|uid|upper|value) | sigev_notify_(attributes|function) | st_[acm]time
    | (u?int\w*|size|ptrdiff|wchar|char\d+|max_align|nullptr)_t
    | (?i: iso_c_binding | c_(bool|int|ptr|funptr|\w+_t|(float|double)(_complex)?) )
    | NULL | EOF | FILE | I | NAN | INFINITY | (U?INT\w*|SIZE|PTRDIFF|WCHAR|WINT)_(MIN|MAX|C)""",
    re.VERBOSE,
)
# What exported code calls, and what the C library has that is no symbol of its shared object.
_IN_C_LIBRARY = re.compile(
    r"""main | malloc | free | mem(cpy|set) | fmaf? | alloca | at(_quick_)?exit | fpclassify
    | signbit | is(finite|inf|nan|normal|unordered|(greater|less)(equal)?|lessgreater)
    | va_(arg|copy|end|start) | kill_dependency | atomic_(init|is_lock_free) | u(int|long|short)
    | M_(E|PI(_[24])?|[12]_PI|2_SQRTPI|LN(2|10)|LOG(2|10)E|SQRT(2|1_2))
    | atomic_(load|store|exchange|(compare|fetch|flag)_\w+)(_explicit)? | atomic_\w+_fence""",
    re.VERBOSE,
)


def check_function_name(name: str) -> None:
    """Callers spell it, so it is refused and not changed."""
    if _RESERVED.fullmatch(name):
        problem = "is reserved in C, C++ or Fortran"
    elif _IN_C_LIBRARY.fullmatch(name) or _is_in_c_library(name):
        problem = "belongs to the C library, whose function it would replace"
    else:
        return
    raise ValueError(f"export: name {name!r} {problem}; use another, such as 'my_{name}'")


def _is_in_c_library(name: str) -> bool:
    for library in ("libm.so.6", "libSystem.dylib", "ucrtbase"):  # libm brings libc with it
        try:
            ctypes.CDLL(library)[name]
        except (OSError, AttributeError):
            continue
        return True
    return False


def argument_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """In lower case, since Fortran ignores case and most of C's macros are in upper case."""
    used, names = {name.lower() for name in taken}, []
    for text in wanted:
        letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall("[a-z0-9]+", letters))
        stem = (stem if stem[:1].isalpha() else f"x{stem}")[:_MAX_ARGUMENT_LENGTH].rstrip("_")
        name, number = stem, 1
        while name in used or _RESERVED.fullmatch(name):
            number += 1
            name = f"{stem}_{number}"
        used.add(name)
        names.append(name)
    return names
