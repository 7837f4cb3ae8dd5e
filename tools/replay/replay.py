"""Compile a corpus with two versions of Frit, and list the kernels whose plan or lane IR differs.

The exit status is 1 if any does, so a change that should only move code can prove it.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = "avx2,avx512_bf16,neon,sm_90,gfx942"
SECTION = re.compile(r"^(plan|lane) (\w+) \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
TIMED_ROUNDS = 3

Listing = dict[str, dict[str, str]]  # by kernel, and then by "plan" or "lane"


@dataclass(frozen=True)
class Frit:
    """One build of the command."""

    path: Path

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        # A copy of the command would otherwise find the library where it was built.
        settings = {"LD_LIBRARY_PATH": str(self.path.parent), "FRIT_CACHE_MEGABYTES": "0"}
        return subprocess.run(
            [self.path, *arguments], env=os.environ | settings, capture_output=True, text=True
        )

    def listing(self, graph: Path, target: str) -> Listing:
        result = self.run("compile", graph, "--target", target, "--emit", "kernel", "-o", "-")
        if result.returncode != 0:
            return {"the graph": {"refusal": f"{result.returncode}: {result.stderr}"}}
        kernels: Listing = {}
        for part, kernel, text in SECTION.findall(result.stdout):
            kernels.setdefault(kernel, {})[part] = text
        return kernels

    def seconds_to_run(self, graph: Path) -> float:
        result = self.run("bench", graph, "--json")
        result.check_returncode()
        return float(json.loads(result.stdout)["seconds"])

    def seconds_to_compile(self, graph: Path) -> float:
        start = time.perf_counter()
        self.run("compile", graph, "-o", os.devnull).check_returncode()
        return time.perf_counter() - start


def build(version: str, folder: Path) -> Frit:
    """`version` is the path of a built command, or else a commit, which is built in `folder`."""
    if Path(version).is_file():
        return Frit(Path(version).resolve())
    git = ["git", "-C", str(ROOT)]
    commit = subprocess.check_output([*git, "rev-parse", "--verify", version], text=True).strip()
    checkout = folder / commit
    if not (checkout / "build/frit").exists():
        checkout.mkdir(parents=True, exist_ok=True)
        files = subprocess.check_output([*git, "archive", commit])
        subprocess.run(["tar", "-x", "-C", checkout], input=files, check=True)
        subprocess.run(["make", "-C", checkout, "command", "BUILD=build"], check=True)
    return Frit(checkout.resolve() / "build/frit")


def differences(before: Listing, after: Listing, shows_text: bool) -> list[str]:
    """A kernel that is only renumbered, since an earlier one came or went, is no difference."""
    lines = [] if len(before) == len(after) else [f"{len(before)} kernels became {len(after)}"]
    for kernel, parts in after.items():
        old = before.get(kernel, {})
        if parts == old or (len(before) != len(after) and parts in before.values()):
            continue
        changed = [part for part in parts if parts[part] != old.get(part)]
        lines.append(f"{kernel}: {', '.join(changed)}")
        if shows_text:
            was, now = (each.get(changed[0], "").splitlines() for each in (old, parts))
            lines += [f"  {line}" for line in difflib.unified_diff(was, now, n=1, lineterm="")][2:]
    return lines


def print_times(before: Frit, after: Frit, graphs: list[Path]) -> None:
    """The best of a few rounds, in which the two versions take turns."""
    print(f"{'on this machine, in ms':48}{'run':>10}{'now':>10}{'compile':>10}{'now':>10}")
    for graph in graphs:
        rounds = [
            [
                measure(frit, graph)
                for measure in (Frit.seconds_to_run, Frit.seconds_to_compile)
                for frit in (before, after)
            ]
            for _ in range(TIMED_ROUNDS)
        ]
        best = (min(column) for column in zip(*rounds, strict=True))
        print(f"{graph.name:48}" + "".join(f"{1e3 * each:10.3f}" for each in best), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of graphs, as corpus.py fills it")
    parser.add_argument("before", help="a commit, or the path of a built command")
    parser.add_argument("after", help="the same")
    parser.add_argument("--targets", default=TARGETS)
    parser.add_argument("--only", default="*", help="a pattern for the names of the graphs")
    parser.add_argument("--diff", action="store_true", help="show the lines that differ")
    parser.add_argument("--time", action="store_true", help="race the graphs that differ")
    args = parser.parse_args()
    before, after = (build(version, args.corpus.parent) for version in (args.before, args.after))
    graphs = sorted(args.corpus.glob(args.only))
    if not graphs:
        parser.error(f"{args.corpus} has no graph that matches {args.only}")
    jobs = [(graph, target) for graph in graphs for target in args.targets.split(",")]

    def compare(job: tuple[Path, str]) -> list[str]:
        return differences(before.listing(*job), after.listing(*job), args.diff)

    changed: dict[Path, None] = {}
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for (graph, target), lines in zip(jobs, threads.map(compare, jobs), strict=True):
            if lines:
                changed[graph] = None
                print(f"{graph.name} for {target}", *lines, sep="\n  ", flush=True)
    print(f"{len(changed)} of {len(graphs)} graphs differ for one of {args.targets}")
    if args.time:
        # Random graphs need inputs of their own.
        print_times(before, after, [each for each in changed if not each.match("random.*")])
    return int(bool(changed))


if __name__ == "__main__":
    sys.exit(main())
