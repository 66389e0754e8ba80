"""Build the Cython extensions, and the vector loops once per instruction set and precision."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOLVERS = Path("mltk/_solvers")
LOOPS = SOLVERS / "simd" / "loops.c"
STRICT_MATH = (SOLVERS / "simd" / "strict_math.h").as_posix()
N_JOBS = os.cpu_count() or 1

# Level -> (bytes in a vector, compiler flags). The flags reach loops.c alone, so the package
# imports on any processor. "wide" is AVX-512's body in baseline instructions, for tests.
PLAIN_LEVELS = {"plain": (0, [])}
VECTOR_LEVELS = {"baseline": (16, []), "wide": (64, [])}
X86_LEVELS = {
    "avx2": (32, ["-mavx2", "-mfma"]),
    "avx512": (64, ["-mavx512dq", "-mavx512bw", "-mfma"]),
    "avx512vnni": (64, ["-mavx512dq", "-mavx512bw", "-mavx512vnni", "-mfma"]),
}

# MLTK_PLAIN_LOOPS=1 builds what a compiler without vector types gets.
WANTS_PLAIN_LOOPS = os.environ.get("MLTK_PLAIN_LOOPS") == "1"
# MLTK_BOUNDS_CHECKS=1 is for `make sanitize`.
CHECKS_BOUNDS = os.environ.get("MLTK_BOUNDS_CHECKS") == "1"

# These follow the user's CFLAGS and LDFLAGS, and so override -Ofast, -ffast-math and their parts.
# Only the loops may fuse a multiplication and an addition, which their error bounds allow for.
COMMON_FLAGS = ["-fno-fast-math", "-include", STRICT_MATH, "-g1" if CHECKS_BOUNDS else "-g0"]
LOOP_LEVEL = "-O1" if CHECKS_BOUNDS else "-O3"  # sanitized loops compile very slowly at -O3
MODULE_FLAGS = ["-O2", *COMMON_FLAGS, "-ffp-contract=off"]
LOOP_FLAGS = [LOOP_LEVEL, *COMMON_FLAGS, "-ffp-contract=fast", "-fvisibility=hidden", "-Wno-psabi"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics", "/fp:precise", f"/FI{STRICT_MATH}", "/I."]
# Without these, such flags link in code that sets the floating-point mode of the whole process.
LINK_FLAGS = ["-O2", "-fno-fast-math", "-fno-unsafe-math-optimizations"]
MODE_SETTING_FLAGS = re.compile(r"-mpc\d+|-mdaz-ftz")  # no flag undoes them on every compiler

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "boundscheck": CHECKS_BOUNDS,
    "wraparound": False,
    "initializedcheck": CHECKS_BOUNDS,
    "cdivision": True,
}


def targets_of(command: list[str]) -> set[str]:
    """What a GCC or Clang command compiles for: "x86_64", another processor or, on macOS, both."""
    if named := {value for flag, value in pairwise(command) if flag == "-arch"}:
        return named
    macros = subprocess.check_output([*command, "-dM", "-E", "-x", "c", os.devnull], text=True)
    return {"x86_64" if "__x86_64__" in macros.split() else "other"}


def flags_for(level: str, flags: list[str], targets: set[str]) -> list[str]:
    """A level's flags, kept from those targets of a universal build that lack the level."""
    if level in X86_LEVELS and len(targets) > 1:
        return [word for flag in flags for word in ("-Xarch_x86_64", flag)]
    return flags


class BuildWithLoops(build_ext):
    """Link every variant of the vector loops into the module that chooses among them."""

    command_name = "build_ext"  # under another name, an editable install would drop its options

    def build_extensions(self) -> None:
        """Build all the modules."""
        self.is_msvc = self.compiler.compiler_type == "msvc"
        if not self.is_msvc:
            linker = self.compiler.linker_so
            linker[:] = [word for word in linker if not MODE_SETTING_FLAGS.fullmatch(word)]
        for extension in self.extensions:
            extension.extra_compile_args = list(MSVC_FLAGS if self.is_msvc else MODULE_FLAGS)
            extension.extra_link_args = [] if self.is_msvc else LINK_FLAGS
            if extension.name.endswith(".dispatch"):
                self._add_loops(extension)
        super().build_extensions()

    def _add_loops(self, extension: Extension) -> None:
        levels, targets, objects = PLAIN_LEVELS, set(), []
        if not (self.is_msvc or WANTS_PLAIN_LOOPS):
            targets = targets_of(self.compiler.compiler_so)
            levels = levels | VECTOR_LEVELS | (X86_LEVELS if "x86_64" in targets else {})
        with ThreadPoolExecutor(1 if self.is_msvc else N_JOBS) as threads:
            for level, (vector_bytes, flags) in levels.items():
                macro = f"-DHAS_{level.upper()}"
                extension.extra_compile_args += flags_for(level, [macro], targets)
                build = partial(self._compile_loops, level, vector_bytes)
                own_flags = flags_for(level, flags, targets)
                objects += [threads.submit(build, bits, own_flags) for bits in (32, 64)]
        extension.extra_objects = [each.result() for each in objects]

    def _compile_loops(self, level: str, vector_bytes: int, bits: int, flags: list[str]) -> str:
        table = f"loops_{level}_{bits}"
        [built] = self.compiler.compile(
            [str(LOOPS)],
            output_dir=os.path.join(self.build_temp, table),
            macros=[("TABLE", table), ("REAL_BITS", bits), ("VECTOR_BYTES", vector_bytes)],
            extra_postargs=MSVC_FLAGS if self.is_msvc else LOOP_FLAGS + flags,
        )
        return built


def extensions() -> list[Extension]:
    """A module for each .pyx file, translated to C."""
    from Cython.Build import cythonize

    headers = [str(path) for path in sorted(SOLVERS.rglob("*.[ch]"))]
    modules = [
        Extension(
            ".".join(source.with_suffix("").parts),
            [str(source)],
            include_dirs=[str(SOLVERS)],
            depends=headers,
        )
        for source in sorted(Path("mltk").rglob("*.pyx"))
    ]
    # Cython writes its support code here once, where it would repeat it in every module.
    support = Extension("mltk._solvers.cython_support", ["build/cython_support.c"])
    return cythonize(
        [support, *modules],
        build_dir="build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=support.name,
        nthreads=N_JOBS,
    )


if __name__ == "__main__":
    setup(
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildWithLoops},
        options={"build_ext": {"parallel": N_JOBS}},
    )
