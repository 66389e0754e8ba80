"""Which levels the processor is found to run, and what a build without vector loops says."""

import platform
import warnings
from pathlib import Path

import pytest

from mltk._solvers.simd import dispatch

CPU_INFO = Path("/proc/cpuinfo")
AVX512 = {"avx2", "fma", "avx512f", "avx512dq", "avx512bw"}
NEEDS = {"avx512vnni": {*AVX512, "avx512_vnni"}, "avx512": AVX512, "avx2": {"avx2", "fma"}}
IS_PLAIN_BUILD = dispatch.available_levels() == ["plain"]


@pytest.mark.skipif(
    IS_PLAIN_BUILD or platform.machine() != "x86_64" or not CPU_INFO.exists(),
    reason="needs the x86 levels, and Linux's list of the processor's features",
)
def test_the_levels_are_those_that_linux_reports():
    features = set(CPU_INFO.read_text().split())
    expected = [level for level, needs in NEEDS.items() if needs <= features]
    assert dispatch.available_levels() == [*expected, "baseline", "plain", "wide"]


def test_scalar_loops_come_with_a_warning_unless_the_build_asked_for_them(monkeypatch):
    monkeypatch.setattr(dispatch, "available_levels", lambda: ["plain"])
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert dispatch.best_level() == "plain"
    # Warnings are errors here, so a plain build that was not asked for fails at its import.
    expected = [] if IS_PLAIN_BUILD else ["mltk was built without its vector loops"]
    assert [str(each.message).split(",")[0] for each in caught] == expected
