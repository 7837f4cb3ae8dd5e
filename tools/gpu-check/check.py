"""Runs Frit's tests on a GPU, then races Inductor there. It is the command of the bundle.

It needs a driver, Python 3.11 or later, NumPy and PyTorch. What it prints also goes to report.txt,
and the whole output of the tests to tests.log. Whatever it has no time left for counts as failed.
"""

import argparse
import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent

TESTS_SHARE_OF_TIME = 0.5
MOST_JOBS = 12  # Each has a context on the GPU.
GRAPH_SHARDS = 8
API_TESTS = "Run.*:Modes.*:Copies.*:Events.*"  # Those that hold on every engine.
OPTIONAL_PACKAGES = ("ml_dtypes", "transformers")
DESCRIBE = """
import sys, torch, frit
engine = frit.Engine(sys.argv[1]) if sys.argv[1] else frit.Engine(frit.Engine.Kind.gpu)
target = frit.get_device_capability(engine)["architecture"].name
print(engine, f"({target}), Frit {frit.__version__}, PyTorch {torch.__version__},", sys.version)
"""


@dataclass
class Job:
    name: str
    command: Sequence[str | Path]
    variables: dict[str, str] = field(default_factory=dict)


class Report:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._report = (folder / "report.txt").open("w", buffering=1)
        self._log = (folder / "tests.log").open("w", buffering=1)
        self._lock = threading.Lock()

    def say(self, line: str, details: str = "") -> None:
        with self._lock:
            print(line, flush=True)
            print(line, file=self._report)
            if details:
                print(f"==== {line}\n{details}", file=self._log)


def execute(job: Job, deadline: float, on_line: Callable[[str], None]) -> bool:
    """Whether the job succeeded. At the deadline it ends, with the processes that it started."""
    if time.monotonic() >= deadline:
        on_line("There was no time left to start it.")
        return False
    variables = {"PYTHONPATH": str(BUNDLE / "site"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    process = subprocess.Popen(
        job.command,
        cwd=BUNDLE,
        env=os.environ | variables | job.variables | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )

    def stop() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(deadline - time.monotonic(), stop)
    timer.start()
    try:
        for line in process.stdout or ():
            on_line(line.rstrip())
        status = process.wait()
    finally:
        timer.cancel()
        stop()
    if status < 0:
        is_late = time.monotonic() >= deadline
        on_line("It ran out of time." if is_late else f"{signal.Signals(-status).name} ended it.")
    return status == 0


def test_jobs(engine: str, report: Report) -> list[Job]:
    jobs = [Job("api_test", [BUNDLE / "bin" / "api_test"], {"GTEST_FILTER": API_TESTS})]
    for shard in range(GRAPH_SHARDS):
        sharding = {"GTEST_TOTAL_SHARDS": str(GRAPH_SHARDS), "GTEST_SHARD_INDEX": str(shard)}
        jobs.append(Job(f"graphs_test {shard}", [BUNDLE / "bin" / "graphs_test"], sharding))
    absent = [name for name in OPTIONAL_PACKAGES if importlib.util.find_spec(name) is None]
    for path in sorted((BUNDLE / "tests" / "python").glob("test_*.py")):
        if needed := [name for name in absent if f"\nimport {name}\n" in path.read_text()]:
            report.say(f"skipped {path.name}, which needs {needed[0]}")
            continue
        pytest = sys.executable, "-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider"
        jobs.append(Job(path.name, [*pytest, path], {"OMP_NUM_THREADS": "2"}))
    for job in jobs:
        job.variables |= {"FRIT_TEST_ENGINE": engine, "RC_PARAMS": "seed=1", "GTEST_BRIEF": "1"}
    return jobs


def run_test(job: Job, deadline: float, report: Report) -> bool:
    start, lines = time.monotonic(), list[str]()
    has_passed = execute(job, deadline, lines.append)
    verdict, ending = "passed" if has_passed else "FAILED", lines[-1] if lines else ""
    seconds = time.monotonic() - start
    report.say(f"{verdict}  {job.name:26}{seconds:4.0f} s  {ending[:100]}", "\n".join(lines))
    return has_passed


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other arguments go to benchmarks/gpu_race.py.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--engine", default="", help="the first GPU by default")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the two files")
    parser.add_argument("--minutes", type=float, default=8, help="when to give up")
    parser.add_argument(
        "--only", action="append", metavar="WORD", help="'race', or the start of a test's name"
    )
    return parser.parse_known_args()


def main() -> int:
    settings, race_arguments = parse_arguments()
    start, seconds = time.monotonic(), settings.minutes * 60
    report = Report(settings.out)

    def is_chosen(name: str) -> bool:
        return not settings.only or name.startswith(tuple(settings.only))

    lines: list[str] = []
    describe = Job("describe", [sys.executable, "-c", DESCRIBE, settings.engine])
    is_ready = execute(describe, start + seconds, lines.append)
    report.say(lines[-1], "\n".join(lines))
    if not is_ready:
        return 1
    engine = lines[-1].split()[0]

    jobs = [job for job in test_jobs(engine, report) if is_chosen(job.name)]
    deadline = start + seconds * (TESTS_SHARE_OF_TIME if is_chosen("race") else 1)
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_JOBS)) as pool:
        outcomes = list(pool.map(lambda job: run_test(job, deadline, report), jobs))
    if is_chosen("race"):
        race = [sys.executable, "benchmarks/gpu_race.py", "--engine", engine, *race_arguments]
        outcomes.append(execute(Job("race", race), start + seconds, report.say))
    elapsed = time.monotonic() - start
    report.say(f"{sum(outcomes)} of {len(outcomes)} parts passed on {engine} in {elapsed:.0f} s.")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
