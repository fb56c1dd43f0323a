"""Compiles each .pyx under `src/` into `fasttree._core`; all else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("src/fasttree/_core")
HEADERS = sorted(CORE.rglob("*.h"))
CHECKED = "FASTTREE_SANITIZE" in os.environ  # `make sanitize` sets it
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
GENERATED = "build/sanitize/cython" if CHECKED else "build/cython"
# Cython's own support code, of which each module would otherwise carry a copy.
SUPPORT = "fasttree._core._cyutility"

GCC_FLAGS = [
    *(["-O1", "-g1", "-fno-wrapv", *SANITIZERS] if CHECKED else ["-O3", "-g0"]),
    "-ffp-contract=off",  # fused multiply-add would make gains differ between SIMD levels
    "-fno-math-errno",  # these two let loops with a square root or a comparison be vectorised
    "-fno-trapping-math",
    "-Wno-unused-function",
]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [source.as_posix()],
        # A .pxd brings its headers into every module that cimports it, whatever the folder.
        include_dirs=sorted({header.parent.as_posix() for header in HEADERS}),
        depends=[header.as_posix() for header in HEADERS],
        extra_compile_args=["/O2", "/fp:precise"] if sys.platform == "win32" else GCC_FLAGS,
        extra_link_args=SANITIZERS if CHECKED else [],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for source in [*sorted(CORE.rglob("*.pyx")), CORE / "_cyutility.c"]
]

if __name__ == "__main__":  # cythonize's worker processes may import this file
    setup(
        ext_modules=cythonize(
            extensions,
            nthreads=os.cpu_count() or 1,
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
