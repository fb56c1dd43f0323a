"""Compiles each .pyx under `src/` into `fasttree._core`; all else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("src/fasttree/_core")
CHECKED = "FASTTREE_SANITIZE" in os.environ  # `make sanitize` sets it
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
GENERATED = "build/sanitize/cython" if CHECKED else "build/cython"
# Cython's own support code, of which each module would otherwise carry a copy.
SUPPORT = "fasttree._core._cyutility"


def flags_for(module: str) -> list[str]:
    if sys.platform == "win32":
        return ["/O2", "/fp:precise"]
    level = ["-O1", "-g1", "-fno-wrapv", *SANITIZERS] if CHECKED else ["-O3", "-g0"]
    # Fused multiply-add would make scores differ between CPU paths; the screen only bounds them.
    fusing = "fast" if module == "screen" else "off"
    # The two `-fno` flags let loops with a square root or a comparison be vectorised.
    maths = [f"-ffp-contract={fusing}", "-fno-math-errno", "-fno-trapping-math"]
    return [*level, *maths, "-Wno-unused-function"]


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [source.as_posix()],
        include_dirs=[(CORE / "common").as_posix(), source.parent.as_posix()],
        depends=[header.as_posix() for header in CORE.rglob("*.h")],
        extra_compile_args=flags_for(source.stem),
        extra_link_args=SANITIZERS if CHECKED else [],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for source in [*sorted(CORE.rglob("*.pyx")), CORE / "_cyutility.c"]
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=GENERATED,
        include_path=["src"],
        shared_utility_qualified_name=SUPPORT,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": True}},
)
