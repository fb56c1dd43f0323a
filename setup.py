"""Compiles each .pyx under `src/` into `fasttree._core`; all else is in pyproject.toml."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add would make results differ between CPU paths. The two `-fno` flags only let
# loops with a square root or a comparison be vectorised; they change no result.
FLAGS = (
    ["/O2", "/fp:precise"]
    if sys.platform == "win32"
    else ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
)

CORE = Path("src/fasttree/_core")

extensions = [
    Extension(
        f"fasttree._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[header.as_posix() for header in CORE.glob("*.h")],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for source in sorted(CORE.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": True}},
)
