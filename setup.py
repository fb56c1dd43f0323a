"""Compiles each .pyx under `src/` into `fasttree._core`; all else is in pyproject.toml."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup


def flags_for(module: str) -> list[str]:
    if sys.platform == "win32":
        return ["/O2", "/fp:precise"]
    # Fused multiply-add would make scores differ between CPU paths; the screen only bounds them.
    fusing = "fast" if module == "screen" else "off"
    # The two `-fno` flags let loops with a square root or a comparison be vectorised.
    return ["-O3", f"-ffp-contract={fusing}", "-fno-math-errno", "-fno-trapping-math"]


CORE = Path("src/fasttree/_core")

extensions = [
    Extension(
        f"fasttree._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[header.as_posix() for header in CORE.glob("*.h")],
        extra_compile_args=flags_for(source.stem),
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
