"""Builds the bundle of `make gpu-check`, for machines that have no compiler and no network."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAME = "frit-gpu-check"
MOST_BYTES = 60 << 20

# The extension uses the stable ABI of the first. nanobind has a small library for each.
PYTHON_VERSIONS = ("3.11", "3.12", "3.13", "3.14")
PROGRAMS = {"frit_cli": "frit", "graphs_test": "tools/graphs_test", "api_test": "tests/api_test"}
# These need the sources or LLVM's programs, and no GPU.
TESTS_OF_THE_CHECKOUT = (
    "test_docs.py",
    "test_driver_declarations.py",
    "test_gpu_rows.py",
    "test_stand_in_gpu.py",
    "test_wheel.py",
)
# PyTorch may need newer versions of these than ours, and every machine has them.
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(site: Path, *arguments: str | Path) -> None:
    quietly = "--quiet", "--disable-pip-version-check", "--root-user-action=ignore"
    run(sys.executable, "-m", "pip", "install", *quietly, "--no-compile", "-t", site, *arguments)


def build(site: Path, folder: Path) -> None:
    """Installs the package into `site`, and leaves the programs in `folder`."""
    settings = (
        f"build-dir={folder}",
        f"build.targets={';'.join(['frit_python', *PROGRAMS])}",
        "cmake.define.FRIT_BUILD_TESTS=ON",
        f"wheel.py-api=cp{PYTHON_VERSIONS[0].replace('.', '')}",
    )
    install(site, "--no-deps", "--no-build-isolation", *(f"-C{each}" for each in settings), ROOT)


def add_packages(site: Path) -> None:
    install(site, "pytest", "expecttest")
    for version in PYTHON_VERSIONS:
        with tempfile.TemporaryDirectory() as apart:
            choice = "--only-binary=:all:", f"--python-version={version}"
            install(Path(apart), *choice, "nanobind-backend")
            shutil.copytree(apart, site, dirs_exist_ok=True)


def add_sources(bundle: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__", *TESTS_OF_THE_CHECKOUT)
    for folder in ("benchmarks", "examples", "tests/python"):
        shutil.copytree(ROOT / folder, bundle / folder, ignore=ignored)
    for file in ("LICENSE", "pyproject.toml", "tools/gpu-check/check.py"):
        shutil.copy(ROOT / file, bundle)


def add_libraries(bundle: Path, binaries: list[Path]) -> None:
    """Each binary finds what it needs by a relative path, which leaves other programs alone."""
    package = bundle / "site" / "frit"
    for binary in binaries:
        for name, path in re.findall(r"(\S+) => (/\S+)", run("ldd", binary)):
            if not SYSTEM_LIBRARIES.match(name) and not (package / name).exists():
                shutil.copy(path, package / name)
    for binary in binaries:
        run("strip", binary)
        run("patchelf", "--set-rpath", "$ORIGIN:$ORIGIN/../site/frit", binary)


def oldest_glibc(bundle: Path) -> str:
    binaries = [*bundle.glob("bin/*"), *bundle.glob("site/frit/*.so*")]
    versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries))
    return f"2.{max(map(int, versions))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder to build in, which gets the archive")
    folder = parser.parse_args().build.resolve()
    archive, objects = folder / f"{NAME}.tar.xz", folder / "gpu-check"
    with tempfile.TemporaryDirectory() as temporary:
        bundle = Path(temporary, NAME)
        build(bundle / "site", objects)
        add_packages(bundle / "site")
        add_sources(bundle)
        (bundle / "bin").mkdir()
        programs = [Path(shutil.copy(objects / path, bundle / "bin")) for path in PROGRAMS.values()]
        add_libraries(bundle, [*programs, *bundle.glob("site/frit/*.so*")])
        glibc = oldest_glibc(bundle)
        run("tar", "--create", "-I", "xz --threads=0", "--file", archive, "-C", temporary, NAME)
    size = archive.stat().st_size
    if size > MOST_BYTES:
        sys.exit(f"{archive} has {size >> 20} MiB, and the limit is {MOST_BYTES >> 20}")
    print(f"{archive} has {size >> 20} MiB, and needs glibc {glibc}. On a machine with a GPU:")
    print(f"    tar xf {archive.name} && python3 {NAME}/check.py")


if __name__ == "__main__":
    main()
