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
LEVELS = {"baseline": (16, []), "wide": (64, [])}
X86_LEVELS = {"avx2": (32, ["-mavx2", "-mfma"]), "avx512": (64, ["-mavx512dq", "-mfma"])}
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
LOOP_FLAGS = ["-O3", "-ffp-contract=fast", "-fvisibility=hidden", "-Wno-psabi"]

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}


class BuildWithLoops(build_ext):
    """Link every variant of the vector loops into the module that chooses among them."""

    def build_extension(self, extension: Extension) -> None:
        """Build one module."""
        if extension.name.endswith(".vector_loops"):
            levels = LEVELS | X86_LEVELS if IS_X86 else LEVELS
            extension.define_macros = [("HAS_X86_LEVELS", str(int(IS_X86)))]
            extension.extra_objects = [
                self._compile_loops(level, bits, *levels[level])
                for level in levels
                for bits in (32, 64)
            ]
        super().build_extension(extension)

    def _compile_loops(self, level: str, bits: int, vector_bytes: int, flags: list[str]) -> str:
        table = f"loops_{level}_{bits}"
        [built] = self.compiler.compile(
            [str(SOLVERS / "simd" / "loops.c")],
            output_dir=os.path.join(self.build_temp, table),
            macros=[("TABLE", table), ("REAL_BITS", bits), ("VECTOR_BYTES", vector_bytes)],
            extra_postargs=LOOP_FLAGS + flags,
        )
        return built


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=[str(SOLVERS)],
        depends=[*HEADERS, str(SOLVERS / "simd" / "loops.c")],
        extra_compile_args=["-O2"],
    )
    for source in sorted(SOLVERS.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives=DIRECTIVES),
    cmdclass={"build_ext": BuildWithLoops},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
