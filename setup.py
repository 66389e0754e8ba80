"""Build the Cython extensions, and the vector loops once per instruction set and precision."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOLVERS = Path("mltk/_solvers")
HEADERS = [str(path) for path in sorted(SOLVERS.rglob("*.h"))]

# Level -> (bytes in a vector, compiler flags). The flags reach loops.c alone, so the package
# imports on any processor. "wide" is AVX-512's body in baseline instructions, for tests.
PLAIN_LEVELS = {"plain": (0, [])}
VECTOR_LEVELS = {"baseline": (16, []), "wide": (64, [])}
X86_LEVELS = {"avx2": (32, ["-mavx2", "-mfma"]), "avx512": (64, ["-mavx512dq", "-mfma"])}
LOOP_FLAGS = ["-O3", "-ffp-contract=fast", "-fvisibility=hidden", "-Wno-psabi"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics"]

# MLTK_PLAIN_LOOPS=1 builds what a compiler without vector types gets.
WANTS_PLAIN_LOOPS = os.environ.get("MLTK_PLAIN_LOOPS") == "1"
# MLTK_BOUNDS_CHECKS=1 is for `make sanitize`.
CHECKS_BOUNDS = os.environ.get("MLTK_BOUNDS_CHECKS") == "1"

# Debugging information makes the build much slower. Profiles have function names without it.
DEBUG_FLAGS = [] if CHECKS_BOUNDS else ["-g0"]

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "boundscheck": CHECKS_BOUNDS,
    "wraparound": False,
    "initializedcheck": CHECKS_BOUNDS,
    "cdivision": True,
}


class BuildWithLoops(build_ext):
    """Link every variant of the vector loops into the module that chooses among them."""

    def build_extension(self, extension: Extension) -> None:
        """Build one module."""
        extension.extra_compile_args = MSVC_FLAGS if self._is_msvc() else ["-O2", *DEBUG_FLAGS]
        if extension.name.endswith(".dispatch"):
            levels = self._levels()
            extension.define_macros = [(f"HAS_{level.upper()}", None) for level in levels]
            extension.extra_objects = [
                self._compile_loops(level, bits, *levels[level])
                for level in levels
                for bits in (32, 64)
            ]
        super().build_extension(extension)

    def _is_msvc(self) -> bool:
        return self.compiler.compiler_type == "msvc"

    def _levels(self) -> dict[str, tuple[int, list[str]]]:
        if WANTS_PLAIN_LOOPS or self._is_msvc():
            return PLAIN_LEVELS
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        return PLAIN_LEVELS | VECTOR_LEVELS | (X86_LEVELS if is_x86 else {})

    def _compile_loops(self, level: str, bits: int, vector_bytes: int, flags: list[str]) -> str:
        table = f"loops_{level}_{bits}"
        [built] = self.compiler.compile(
            [str(SOLVERS / "simd" / "loops.c")],
            output_dir=os.path.join(self.build_temp, table),
            macros=[("TABLE", table), ("REAL_BITS", bits), ("VECTOR_BYTES", vector_bytes)],
            extra_postargs=MSVC_FLAGS if self._is_msvc() else LOOP_FLAGS + DEBUG_FLAGS + flags,
        )
        return built


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=[str(SOLVERS)],
        depends=[*HEADERS, str(SOLVERS / "simd" / "loops.c")],
    )
    for source in sorted(SOLVERS.rglob("*.pyx"))
]
# Cython writes its support code here once, where it would repeat it in every module.
support = Extension("mltk._solvers.cython_support", ["build/cython_support.c"])

setup(
    ext_modules=cythonize(
        [*extensions, support],
        build_dir="build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=support.name,
    ),
    cmdclass={"build_ext": BuildWithLoops},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
