"""The vector loops compile without a warning on whichever of these compilers are installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

LOOPS = Path(__file__).parents[3] / "mltk" / "_solvers" / "simd" / "loops.c"
BUILDS = {
    "standard C": "cc -std=c11 -pedantic-errors -DVECTOR_BYTES=0",
    "aarch64": "aarch64-linux-gnu-gcc -DVECTOR_BYTES=16",
    "clang": "clang -DVECTOR_BYTES=16",
}


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("build", BUILDS)
def test_the_loops_compile(build, bits, tmp_path):
    compiler, *flags = BUILDS[build].split()
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    flags += ["-O1", "-Wall", "-Werror", "-DTABLE=table", f"-DREAL_BITS={bits}"]
    command = [compiler, *flags, "-c", LOOPS, "-o", tmp_path / "loops.o"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
