"""The vector routines against plain loops: on this CPU, without vectors, and on emulated Arm."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CORE = HERE.parents[1] / "src" / "fasttree" / "_core"
HEADERS = ["-I", CORE / "common", "-I", CORE / "rows"]
BUILDS = {
    "native": (["cc"], [], "level 0 agrees"),
    "scalar": (["cc", "-DFT_SCALAR_ONLY"], [], "level 0 agrees, without vectors"),
    "arm": (["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"], "level 0 agrees, with vectors"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_vector_routines_agree_with_plain_loops(build, tmp_path):
    compiler, emulator, expected = BUILDS[build]
    for program in compiler[0], *emulator:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    check = tmp_path / "check"
    source = HERE / "check_vectors.c"
    subprocess.run([*compiler, "-O2", *HEADERS, source, "-o", check], check=True)
    result = subprocess.run([*emulator, check], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert expected in result.stdout
