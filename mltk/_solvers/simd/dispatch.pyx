"""Choose the instruction set of the vector loops: the best one, or the one in MLTK_SIMD."""

import os
import warnings


cdef extern from "simd/levels.h":
    const bint WANTS_PLAIN_LOOPS  # setup.py defines it
    const Loops* find_loops(const char* level, bint precise)


cdef const Loops* chosen_loops[2]
cdef str chosen_level


def available_levels():
    """The levels that this processor runs, fastest first."""
    levels = ["avx512vnni", "avx512", "avx2", "baseline", "plain", "wide"]
    return [level for level in levels if find_loops(level.encode(), True) != NULL]


def best_level():
    """The fastest level, with a warning if the build fell back to scalar loops unasked."""
    levels = available_levels()
    if levels == ["plain"] and not WANTS_PLAIN_LOOPS:
        warnings.warn(
            "mltk was built without its vector loops, so it is several times slower. On 64-bit "
            "Windows, add Visual Studio's component 'C++ Clang Compiler for Windows' and reinstall "
            "mltk with pip's --no-cache-dir. MLTK_SIMD=plain silences this warning.",
            RuntimeWarning,
        )
    return levels[0]


def current_level():
    """The level in use."""
    return chosen_level


def integer_cost(int bits):
    """What a product of 8-bit or 16-bit integers costs at this level, in float32 multiply-adds."""
    return chosen_loops[0].cost_of_8_bits if bits == 8 else chosen_loops[0].cost_of_16_bits


def use_level(str level):
    """Switch levels. Nothing may be fitting or predicting meanwhile."""
    global chosen_level
    if level not in available_levels():
        raise ValueError(f"MLTK_SIMD is {level!r}, but this processor runs {available_levels()}.")
    chosen_level = level
    for precise in range(2):
        chosen_loops[precise] = find_loops(level.encode(), precise)


cdef const Loops* loops_for(bint precise) noexcept nogil:
    """The float64 loops if `precise`, else the float32 ones."""
    return chosen_loops[1 if precise else 0]


use_level(os.environ.get("MLTK_SIMD") or best_level())
