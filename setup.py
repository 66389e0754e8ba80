"""Build the Cython extensions, and the vector loops once per instruction set and precision."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, product
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

SOLVERS = Path("mltk/_solvers")
LOOPS = SOLVERS / "simd" / "loops.c"
STRICT_MATH = (SOLVERS / "simd" / "strict_math.h").as_posix()
N_JOBS = os.cpu_count() or 1

# Level -> (bytes in a vector, compiler flags). The flags reach loops.c alone, so the package
# imports on any processor. "wide" is AVX-512's body in baseline instructions, for tests.
Levels = dict[str, tuple[int, list[str]]]
PLAIN_LEVELS = {"plain": (0, [])}
VECTOR_LEVELS = {"baseline": (16, []), "wide": (64, [])}
X86_LEVELS = {
    "avx2": (32, ["-mavx2", "-mfma"]),
    "avx512": (64, ["-mavx512dq", "-mavx512bw", "-mfma"]),
    "avx512vnni": (64, ["-mavx512dq", "-mavx512bw", "-mavx512vnni", "-mfma"]),
}

# MSVC has no vector types, so clang-cl compiles those levels for these platforms.
WINDOWS_TARGETS = {"win-amd64": "x86_64", "win-arm64": "aarch64"}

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
CLANG_CL_FLAGS = ["/c", "/O2", "/MD", f"/FI{STRICT_MATH}", "/I.", "/clang:-fno-fast-math"]
CLANG_CL_FLAGS += ["/clang:-O3", "/clang:-ffp-contract=fast", "-Wno-psabi"]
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


def vector_levels(targets: set[str]) -> Levels:
    """The levels beyond "plain" that any of these targets has."""
    return VECTOR_LEVELS | (X86_LEVELS if "x86_64" in targets else {})


def flags_for(level: str, flags: list[str], targets: set[str]) -> list[str]:
    """A level's flags, kept from those targets of a universal build that lack the level."""
    if level in X86_LEVELS and len(targets) > 1:
        return [word for flag in flags for word in ("-Xarch_x86_64", flag)]
    return flags


def find_clang_cl(msvc: str) -> str:
    """The clang-cl on PATH, in the Visual Studio of this cl.exe, or where LLVM installs it."""
    homes = [folder / "Llvm" / host for folder in Path(msvc).parents for host in ("x64", "ARM64")]
    homes.append(Path(os.environ.get("PROGRAMFILES", "/"), "LLVM"))
    folders = [*os.get_exec_path(), *(str(home / "bin") for home in homes)]
    if not (found := shutil.which("clang-cl", path=os.pathsep.join(folders))):
        raise CompileError("clang-cl was not found")
    return found


def compile_with_clang_cl(command: list[str], folder: str, flags: list[str]) -> str:
    """Compile loops.c into an object that MSVC links. clang-cl finds MSVC's headers by itself."""
    built = Path(folder, "loops.obj")
    built.parent.mkdir(parents=True, exist_ok=True)
    if subprocess.run([*command, *CLANG_CL_FLAGS, *flags, f"/Tc{LOOPS}", f"/Fo{built}"]).returncode:
        raise CompileError(f"{command[0]} failed")
    return str(built)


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
        extension.extra_objects = []
        extension.extra_compile_args.append(f"-DWANTS_PLAIN_LOOPS={WANTS_PLAIN_LOOPS:d}")
        if self.is_msvc:
            self._add_windows_levels(extension)
            return
        levels, targets = PLAIN_LEVELS, set()
        if not WANTS_PLAIN_LOOPS:
            targets = targets_of(self.compiler.compiler_so)
            levels = levels | vector_levels(targets)
        self._add_levels(extension, levels, targets, self._compile_loops, N_JOBS)

    def _add_windows_levels(self, extension: Extension) -> None:
        # One thread, since setuptools looks for MSVC during the first compilation, without a lock.
        self._add_levels(extension, PLAIN_LEVELS, set(), self._compile_loops, 1)
        if WANTS_PLAIN_LOOPS:
            return
        try:
            if not (target := WINDOWS_TARGETS.get(self.plat_name)):
                raise CompileError(f"there are no vector loops for {self.plat_name}")
            command = [find_clang_cl(self.compiler.cc), f"--target={target}-pc-windows-msvc"]
            build = partial(compile_with_clang_cl, command)
            self._add_levels(extension, vector_levels({target}), {target}, build, N_JOBS)
        except CompileError as cause:
            self.warn(f"mltk gets only its scalar loops, which are several times slower: {cause}.")

    def _add_levels(
        self,
        extension: Extension,
        levels: Levels,
        targets: set[str],
        build: Callable[[str, list[str]], str],
        n_jobs: int,
    ) -> None:
        """Compile the levels and tell levels.h of them. An error leaves the extension as it was."""
        jobs = []
        with ThreadPoolExecutor(n_jobs) as threads:
            for (level, (vector_bytes, flags)), bits in product(levels.items(), (32, 64)):
                table = f"loops_{level}_{bits}"
                own = [f"-DTABLE={table}", f"-DREAL_BITS={bits}", f"-DVECTOR_BYTES={vector_bytes}"]
                own += flags_for(level, flags, targets)
                jobs.append(threads.submit(build, os.path.join(self.build_temp, table), own))
        extension.extra_objects += [job.result() for job in jobs]
        for level in levels:
            extension.extra_compile_args += flags_for(level, [f"-DHAS_{level.upper()}"], targets)

    def _compile_loops(self, folder: str, flags: list[str]) -> str:
        flags = (MSVC_FLAGS if self.is_msvc else LOOP_FLAGS) + flags
        return self.compiler.compile([str(LOOPS)], output_dir=folder, extra_postargs=flags)[0]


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
