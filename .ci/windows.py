"""Cross-compile what setup.py builds for Windows beside Cython's output, and check its symbols.

`make windows` calls this. setup.py's own code runs, with clang-cl also in the place of MSVC and
mingw-w64's headers in the place of Microsoft's. Nothing is linked or run.
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, Extension

FOLDER = Path("build/windows")
MINGW = Path("/usr/x86_64-w64-mingw32")
SETUP = runpy.run_path("setup.py")
# MSVC links these from its static libraries: stack probes, /GS checks and a marker of float code.
STATIC_RUNTIME = {"__chkstk", "__security_check_cookie", "__security_cookie", "_fltused"}
# This makes mingw-w64's headers work for the MSVC target. There they define __attribute__ away,
# misplace __declspec, conflict with Clang's intrin.h, and take INFINITY from mingw-w64's library.
PRELUDE = """
#define _UCRT
#define WIN_PTHREADS_TIME_H
#define _INC_SETJMP
typedef int jmp_buf[1];
#include <_mingw.h>
#undef __attribute__
#undef __MINGW_ATTRIB_NORETURN
#define __MINGW_ATTRIB_NORETURN
#undef __MINGW_ATTRIB_DEPRECATED
#define __MINGW_ATTRIB_DEPRECATED
#undef __MINGW_ATTRIB_DEPRECATED_UCRT
#define __MINGW_ATTRIB_DEPRECATED_UCRT
#include <math.h>
#undef INFINITY
#define INFINITY __builtin_inff()
"""
PROBE = """
#include "mltk/_solvers/parallel/atomics.h"
#include "mltk/_solvers/simd/levels.h"
const Loops *probe(const char *level) { return relax(), find_loops(level, WANTS_PLAIN_LOOPS); }
"""


class Msvc:
    """What setup.py uses of setuptools' MSVC compiler."""

    cc = "cl.exe"

    def compile(self, sources: list[str], output_dir: str, extra_postargs: list[str]) -> list[str]:
        """Compile one file."""
        built = Path(output_dir, "msvc.obj")
        built.parent.mkdir(parents=True, exist_ok=True)
        flags = [flag for flag in extra_postargs if not flag.startswith("/experimental")]
        command = ["clang-cl", "--target=x86_64-pc-windows-msvc", "/c", "/O2", "/MD", *flags]
        subprocess.run([*command, f"/Tc{sources[0]}", f"/Fo{built}"], check=True)
        return [str(built)]


def symbols(option: str, *files: str) -> set[str]:
    """The names that llvm-nm lists, without the prefix of those that come from a DLL."""
    command = ["llvm-nm", "--extern-only", "--format=just-symbols", option, *files]
    names = subprocess.check_output(command, text=True).split()
    return {name.removeprefix("__imp_") for name in names if not name.endswith(":")}


def main() -> None:
    """Exit with a message if a level is missing, or needs what MSVC's runtime lacks."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    (prelude := FOLDER / "prelude.h").write_text(PRELUDE)
    os.environ["INCLUDE"] = str(MINGW / "include")
    os.environ["CL"] = f"/W3 /WX /FI{prelude}"
    command = SETUP["BuildWithLoops"](Distribution())
    command.compiler, command.is_msvc = Msvc(), True
    command.plat_name, command.build_temp = "win-amd64", str(FOLDER)
    module = Extension("dispatch", [], extra_compile_args=list(SETUP["MSVC_FLAGS"]))
    command._add_loops(module)
    if "-DHAS_AVX512VNNI" not in module.extra_compile_args:
        sys.exit("The vector loops were not built.")

    (probe := FOLDER / "probe.c").write_text(PROBE)
    objects = Msvc().compile([str(probe)], str(FOLDER), module.extra_compile_args)
    objects += module.extra_objects
    needed = symbols("--undefined-only", *objects) - symbols("--defined-only", *objects)
    print(f"{len(objects)} objects need", *sorted(needed))
    if missing := needed - STATIC_RUNTIME - exports(MINGW / "lib" / "libucrtbase.a"):
        sys.exit(f"MSVC's runtime lacks {sorted(missing)}.")


def exports(library: Path) -> set[str]:
    """What the DLL behind an import library exports, without the code that mingw-w64 adds."""
    lines = subprocess.check_output(["llvm-nm", "--defined-only", library], text=True).splitlines()
    return {line.partition(" I __imp_")[2] for line in lines}


if __name__ == "__main__":
    main()
