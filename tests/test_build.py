"""setup.py's flags, tried with whichever compilers are installed, and its choices on Windows."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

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


@pytest.fixture
def build_for_windows(monkeypatch, tmp_path):
    """Add the loops to a module, in a Visual Studio whose clang-cl is the given shell script."""

    def build(script=None, folder="VC/Tools/Llvm/x64/bin", platform="win-amd64", wants_plain=False):
        if script:
            (tmp_path / folder).mkdir(parents=True)
            (tmp_path / folder / "clang-cl").write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / folder / "clang-cl").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "on-path"))
        monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
        monkeypatch.setitem(SETUP["flags_for"].__globals__, "WANTS_PLAIN_LOOPS", wants_plain)
        command, module, warned = SETUP["BuildWithLoops"](Distribution()), Extension("m", []), []
        command.compiler = SimpleNamespace(
            cc=str(tmp_path / "VC/Tools/MSVC/14.40/bin/HostX64/x64/cl.exe"),
            compile=lambda sources, output_dir, extra_postargs: [f"{output_dir}/loops.obj"],
        )
        command.is_msvc, command.plat_name, command.warn = True, platform, warned.append
        command.build_temp = str(tmp_path)
        command._add_loops(module)
        flags = module.extra_compile_args
        levels = {flag.removeprefix("-DHAS_").lower() for flag in flags if "HAS_" in flag}
        tables = sorted(Path(built).parent.name for built in module.extra_objects)
        assert tables == sorted(f"loops_{level}_{bits}" for level in levels for bits in (32, 64))
        assert f"-DWANTS_PLAIN_LOOPS={wants_plain:d}" in flags
        return levels, warned

    return build


@pytest.mark.parametrize("folder", ["on-path", "VC/Tools/Llvm/x64/bin", "LLVM/bin"])
def test_windows_gets_every_level_from_clang_cl(build_for_windows, folder):
    levels = {"plain", "baseline", "wide", "avx2", "avx512", "avx512vnni"}
    assert build_for_windows('[ "$1" = --target=x86_64-pc-windows-msvc ]', folder) == (levels, [])


def test_windows_on_arm_gets_no_x86_level(build_for_windows):
    built = build_for_windows('[ "$1" = --target=aarch64-pc-windows-msvc ]', platform="win-arm64")
    assert built == ({"plain", "baseline", "wide"}, [])


@pytest.mark.parametrize(
    ("script", "platform", "cause"),
    [
        (None, "win-amd64", "clang-cl was not found"),
        ('case "$*" in *vnni*) exit 1;; esac', "win-amd64", "clang-cl failed"),
        ("true", "win32", "no vector loops for win32"),
    ],
)
def test_a_build_that_falls_back_says_why(build_for_windows, script, platform, cause):
    levels, [warning] = build_for_windows(script, platform=platform)
    assert levels == {"plain"}
    assert cause in warning


def test_a_build_that_asks_for_plain_loops_is_not_warned(build_for_windows):
    assert build_for_windows("true", wants_plain=True) == ({"plain"}, [])
