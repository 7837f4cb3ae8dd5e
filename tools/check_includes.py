#!/usr/bin/env python3
"""Checks that includes run one way between the folders of the project."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include, together with all that those folders may. An entry that names a file
# allows only that file. A file belongs to the first folder here that holds it.
ARROWS: dict[str, list[str]] = {
    "include/frit": [],
    "src/support": [],
    "src/threads": ["src/support"],
    "src/symbolic": ["src/support"],
    "src/scalar": ["src/support"],
    "src/target": ["src/scalar"],
    "src/graph": ["src/symbolic", "src/scalar"],
    "src/ops": ["src/graph"],
    "src/reference": ["src/graph"],
    "src/text": ["src/ops"],
    "src/onnx": ["src/ops", "src/reference/scalar_ops.hpp", "include/frit/type_codes.hpp"],
    "src/rewrite": ["src/ops", "src/target"],
    "src/fusion": ["src/graph", "src/target"],
    "src/kernel": ["src/symbolic", "src/scalar"],
    "src/math": ["src/kernel", "src/target"],
    "src/schedule": ["src/fusion", "src/kernel"],
    "src/lower/common": ["src/kernel", "src/math", "src/target", "src/runtime/stripes.hpp"],
    "src/lower/simd/plan": ["src/lower/common"],
    "src/lower/simd/emit": ["src/lower/simd/plan"],
    "src/lower/simd/dot": ["src/lower/simd/emit"],
    "src/lower/simd": ["src/lower/simd/dot"],
    "src/lower/simt/plan": ["src/lower/common"],
    "src/lower/simt/emit": ["src/lower/simt/plan"],
    "src/lower/simt/matrix": ["src/lower/simt/emit"],
    "src/lower/simt": ["src/lower/simt/matrix"],
    "src/lower": ["src/lower/simd", "src/lower/simt"],
    "src/codegen": [
        "src/kernel",
        "src/target",
        "src/runtime/program.hpp",
        "src/runtime/simulation.hpp",
    ],
    "src/runtime": ["src/symbolic", "src/target", "src/threads"],
    "src/saved": ["src/runtime", "include/frit/frit.h"],
    "src/device/cpu": ["src/runtime"],
    "src/device/sim": ["src/device/cpu"],
    "src/device/gpu": ["src/runtime", "include/frit/type_codes.hpp"],
    "src/device/cuda": ["src/device/gpu"],
    "src/device/hip": ["src/device/gpu"],
    "src/compiler": [
        "src/rewrite",
        "src/schedule",
        "src/lower",
        "src/codegen",
        "src/runtime",
    ],
    "src/api": [
        "include/frit",
        "src/compiler",
        "src/device/cuda",
        "src/device/hip",
        "src/device/sim",
        "src/onnx",
        "src/reference",
        "src/saved",
        "src/text",
    ],
    "cli": ["include/frit", "src/support/os/replace_file.hpp"],
    "provider": ["include/frit"],
    "python": ["include/frit"],
    "examples": ["include/frit"],
}
LLVM_USER = "src/codegen"
# The Python module reaches the library only through the public headers, so it asks Linux itself.
LINUX_USERS = {"src/support/os", "python/native/module.cpp"}

SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
LLVM_HEADER = re.compile(r"(llvm|llvm-c|lld)/")
# POSIX has sys/mman.h and sched.h, but not the flags and functions that make them useful here.
LINUX_HEADER = re.compile(
    r"(linux|asm|gnu)/|(link|malloc|sched|sys/(auxv|epoll|eventfd|mman|prctl|syscall|sysinfo))\.h"
)


def lies_in(path: Path, places: set[str]) -> bool:
    return any(path.is_relative_to(place) for place in places)


def allowed_from(place: str) -> set[str]:
    return {place}.union(*(allowed_from(target) for target in ARROWS.get(place, [])))


def find_header(root: Path, includer: Path, name: str) -> Path | None:
    """The project's file that an include names, or None for a system header."""
    for folder in (includer.parent, Path("src"), Path("include"), Path("tests")):
        candidate = (root / folder / name).resolve()
        if candidate.is_file() and candidate.is_relative_to(root):
            return candidate.relative_to(root)
    return None


def violations_in(root: Path, source: Path) -> Iterator[str]:
    folder = next((folder for folder in ARROWS if source.is_relative_to(folder)), None)
    if folder is None:
        yield f"{source}: its folder is not among the ARROWS of tools/check_includes.py"
        return
    allowed = allowed_from(folder)
    for number, line in enumerate((root / source).read_text("utf-8").splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        header = find_header(root, source, include[1])
        if header is not None and not lies_in(header, allowed):
            yield f"{source}:{number}: {folder} may not include {header}"
        elif LLVM_HEADER.match(include[1]) and folder != LLVM_USER:
            yield f"{source}:{number}: only {LLVM_USER} may include LLVM"
        elif LINUX_HEADER.match(include[1]) and not lies_in(source, LINUX_USERS):
            yield f"{source}:{number}: {include[1]} is Linux's, and belongs in src/support/os"


def violations(root: Path) -> Iterator[str]:
    for top in sorted({Path(folder).parts[0] for folder in ARROWS}):
        for path in sorted((root / top).rglob("*")):
            if path.suffix in SOURCE_SUFFIXES:
                yield from violations_in(root, path.relative_to(root))


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or None)
