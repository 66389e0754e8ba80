"""setup.py's flags, tried on a small C file with whichever compilers are installed."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from setuptools import Distribution, Extension

ROOT = Path(__file__).parents[1]
SETUP = runpy.run_path(str(ROOT / "setup.py"))
IS_X86 = platform.machine() == "x86_64"
PROBE = """
double rounded(double x) { return (x + 0x1.8p52) - 0x1.8p52; }
double is_nan(double x) { return x != x; }
double tenth(double x) { return x / 10; }
double times_a_tenth(double x) { return x * 0.1; }
double halved(double x) { return x * 0.5; }
double has_long_digits(double x) { volatile long double y = 1; y += x; return y > 1; }
"""
USE_PROBE = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
def call(name, x):
    function = getattr(library, name)
    function.restype = ctypes.c_double
    return function(ctypes.c_double(x))
assert call("rounded", 2.3) == 2
assert call("is_nan", float("nan"))
assert call("tenth", 3) == 0.3
assert call("times_a_tenth", 1) == 0.1
assert repr(call("halved", 2e-310)) == "1e-310", "subnormal numbers are flushed to zero"
assert call("has_long_digits", 2**-60), "the x87 unit's precision is lowered"
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the flags are for Linux")


def needs(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")


@pytest.fixture
def build(monkeypatch, tmp_path):
    def build(compiler, flags):
        needs(compiler)
        monkeypatch.chdir(ROOT)
        for name, value in {"CC": compiler, "CFLAGS": flags, "LDFLAGS": flags}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("LDSHARED", f"{compiler} -shared")
        (tmp_path / "probe.c").write_text(PROBE)
        modules = [Extension("probe", [str(tmp_path / "probe.c")])]
        command = SETUP["BuildWithLoops"](Distribution({"ext_modules": modules}))
        command.build_lib = command.build_temp = str(tmp_path)
        command.ensure_finalized()
        command.run()
        return command.get_ext_fullpath("probe")

    return build


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *[(compiler, "-O2 -ffast-math") for compiler in ("gcc", "clang")],
        *[(compiler, "-Ofast") for compiler in ("gcc", "clang")],
        *[(compiler, "-funsafe-math-optimizations") for compiler in ("gcc", "clang")],
        *[(compiler, "-ffinite-math-only -freciprocal-math") for compiler in ("gcc", "clang")],
        ("gcc", "-fassociative-math -fno-signed-zeros -fno-trapping-math"),
        ("clang", "-fassociative-math -fno-signed-zeros -fno-honor-nans"),
        ("clang", "-ffp-model=fast"),
        *[("gcc", "-mpc64")] * IS_X86,
    ],
)
def test_unsafe_flags_change_neither_the_arithmetic_nor_the_process(build, compiler, flags):
    needs(compiler)
    if platform.machine() not in subprocess.check_output([compiler, "-dumpmachine"], text=True):
        pytest.skip(f"this Python cannot load what {compiler} builds")
    subprocess.run([sys.executable, "-S", "-c", USE_PROBE, build(compiler, flags)], check=True)


@pytest.mark.parametrize("flags", ["-fsingle-precision-constant", *["-mfpmath=387"] * IS_X86])
def test_flags_that_are_not_overridden_fail_to_compile(build, flags, capfd):
    with pytest.raises(Exception, match="gcc"):
        build("gcc", flags)
    assert "mltk " in capfd.readouterr().err


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only"])
def test_unsafe_flags_that_come_last_fail_to_compile(flag):
    needs("gcc")
    command = ["gcc", *SETUP["MODULE_FLAGS"], flag, "-fsyntax-only", "-x", "c", os.devnull]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "wrong results" in result.stderr


@pytest.mark.parametrize(
    ("command", "has_x86"),
    [
        ("aarch64-linux-gnu-gcc", False),
        ("x86_64-linux-gnu-gcc", True),
        ("clang --target=aarch64-linux-gnu", False),
        ("clang --target=x86_64-linux-gnu", True),
        ("clang -arch arm64", False),
        ("clang -arch arm64 -arch x86_64", True),
    ],
)
def test_the_target_is_the_compilers_and_not_this_machine(command, has_x86):
    needs(command.split()[0])
    assert ("x86_64" in SETUP["targets_of"](command.split())) == has_x86


def test_a_universal_build_gives_avx2_to_its_x86_half_alone():
    needs("clang")
    command = ["clang", "--target=x86_64-apple-darwin", "-arch", "arm64", "-arch", "x86_64"]
    flags = SETUP["flags_for"]("avx2", ["-mavx2", "-DHAS_AVX2"], SETUP["targets_of"](command))
    command += [*flags, "-###", "-c", "-x", "c", os.devnull]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    halves = [line for line in plan.splitlines() if '"-cc1"' in line]
    found = {('"x86_64-apple' in half, "+avx2" in half, "HAS_AVX2" in half) for half in halves}
    assert found == {(True, True, True), (False, False, False)}
