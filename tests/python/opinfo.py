"""Runs PyTorch's OpInfo entries through Frit with `fallback` off, and compares them with eager.

It fails if an entry is wrong, or if one that `opinfo_exclusions.py` does not list is not compiled.
"""

import argparse
import contextlib
import gc
import itertools
import json
import multiprocessing
import os
import random
import re
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from unittest import mock

import torch
from torch._dynamo.exc import BackendCompilerFailed
from torch._dynamo.utils import counters
from torch.testing._internal import common_methods_invocations as database

import frit
from harness import compiled, copy_arguments, tensors_in
from opinfo_comparison import Run, assert_same_layout, assert_same_values, run_eagerly
from opinfo_exclusions import is_excluded

ENTRIES = {entry.full_name: entry for entry in database.op_db}
TYPES = {
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f64": torch.float64,
    "c64": torch.complex64,
    "i64": torch.int64,
    "bool": torch.bool,
}
# An entry gets the last of these that any of its samples gets.
VERDICTS = (
    "passed",
    "unvalued",  # Its results are random or uninitialised, and all but their values match.
    "untraced",  # PyTorch fails to make a graph of it, or eager mode fails on every sample.
    "refused",
    "wrong",  # Crashes and internal errors included.
)
UNINITIALISED = re.compile(r"(new_)?empty.*|resize_(as_)?")
SAMPLES_IN_A_GRAPH = 32
FAILURES_BEFORE_GIVING_UP = 3


def supports(name, type_name):
    needs_gpu = name.startswith("jiterator")
    return TYPES[type_name] in ENTRIES[name].supported_dtypes("cpu") and not needs_gpu


def is_acceptable(name, type_name, verdict):
    is_compiled = verdict in ("passed", "unvalued")
    return is_compiled or (verdict != "wrong" and is_excluded(name, type_name))


def judge(name, type_name, most_samples=None):
    """Gives one of `VERDICTS`, the reason, and the number of samples that matched."""
    entry = ENTRIES[name]
    outcomes = []
    with _suited_to_tracing():
        cases = _cases(entry, _samples(entry, TYPES[type_name], most_samples))
        size = 1 if is_excluded(name, type_name) else SAMPLES_IN_A_GRAPH
        for outcome in _run_in_groups(entry, cases, size):
            outcomes.append(outcome)
            failures = sum(verdict not in VERDICTS[:2] for verdict, _ in outcomes)
            if failures == FAILURES_BEFORE_GIVING_UP:
                break
    nothing = "untraced", "eager mode runs no sample on strided tensors"
    verdict, reason = max(outcomes or [nothing], key=lambda outcome: VERDICTS.index(outcome[0]))
    return verdict, reason, sum(verdict in VERDICTS[:2] for verdict, _ in outcomes)


@contextlib.contextmanager
def _suited_to_tracing():
    """Random entries set the seed around their op, which Dynamo cannot trace."""
    with mock.patch.object(database, "wrapper_set_seed", _call), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _call(op, *args, **kwargs):
    return op(*args, **kwargs)


def _samples(entry, dtype, most):
    """The number and the arguments of each sample, in a seeded order."""
    torch.manual_seed(7)
    random.seed(7)
    given = entry.sample_inputs_func(entry, "cpu", dtype, False)
    samples = list(enumerate(((s.input, *s.args), s.kwargs) for s in given))
    random.shuffle(samples)
    return samples[:most]


def _cases(entry, samples):
    """Each sample with its eager run, and whether that has values to compare."""
    for number, arguments in samples:
        state = torch.get_rng_state()
        try:
            eager = run_eagerly(entry.op, arguments)
        except Exception:
            continue  # Eager mode does not support this sample in this type.
        is_random = not torch.equal(state, torch.get_rng_state())
        has_values = not is_random and not UNINITIALISED.fullmatch(entry.name)
        yield number, arguments, eager, has_values


def _run_in_groups(entry, cases, size):
    cases = iter(cases)
    while group := list(itertools.islice(cases, size)):
        yield from _run_together(entry, group)


def _run_together(entry, cases):
    """One graph for many samples saves time. If it fails, each sample gets its own."""
    calls = [copy_arguments(arguments) for _, arguments, _, _ in cases]
    try:
        results = _run_compiled(entry.op, calls, compiled)
    except Exception as error:
        failure = error
    else:
        for case, call, result in zip(cases, calls, results, strict=True):
            yield _compare(entry, Run(call, result), *case)
        return
    if len(cases) == 1:
        verdict, reason = _explain(failure, entry.op, cases[0][1])
        yield verdict, _describe(*cases[0][:2], reason)
    else:
        yield from _run_in_groups(entry, cases, 1)


class NoGraphError(Exception):
    """Dynamo ran the function without giving a graph to the backend."""


def _run_compiled(op, calls, compile_function):
    def run_all(calls):
        return [op(*args, **kwargs) for args, kwargs in calls]

    torch.compiler.reset()
    graphs = counters["aot_autograd"]["ok"]
    results = compile_function(run_all)(calls)
    if counters["aot_autograd"]["ok"] != graphs + 1:
        raise NoGraphError("Dynamo made no graph")
    return results


def _explain(error, op, arguments):
    cause = error.inner_exception if isinstance(error, BackendCompilerFailed) else error
    reason = f"{type(cause).__name__}: {cause}"
    is_refusal = re.match(r"fallback is off.*cannot compile\W+\w", str(cause), re.DOTALL)
    if isinstance(cause, frit.Error) and is_refusal:
        return "refused", reason
    try:
        _run_compiled(op, [copy_arguments(arguments)], _compiled_without_frit)
    except Exception:
        return "untraced", reason
    return "wrong", reason


def _compiled_without_frit(function):
    return torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=False)


def _compare(entry, ours, number, arguments, eager, has_values):
    try:
        assert_same_layout(ours, eager)
        if has_values:
            assert_same_values(entry, arguments, ours, eager)
    except AssertionError as error:
        return "wrong", _describe(number, arguments, str(error))
    return "passed" if has_values else "unvalued", ""


def _describe(number, arguments, reason):
    shapes = [list(tensor.shape) for tensor in tensors_in(arguments)]
    return f"sample {number} of shapes {shapes}: {' '.join(reason.split())[:400]}"


def _judge_all(jobs, most_samples):
    """Yields a record for each job. They run in a forked process, which may crash."""
    worker = None
    for name, type_name in jobs:
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        start = time.perf_counter()
        try:
            verdict, reason, samples = worker.submit(judge, name, type_name, most_samples).result()
        except BrokenProcessPool:
            worker, verdict, reason, samples = None, "wrong", "the process died", 0
        except Exception as error:
            verdict, reason, samples = "wrong", f"the comparison raised {error!r}", 0
        seconds = round(time.perf_counter() - start, 2)
        outcome = {"verdict": verdict, "reason": reason, "samples": samples, "seconds": seconds}
        yield {"name": name, "type": type_name, **outcome}


def _parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the entries that match it")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--samples", type=int, help="at most this many of each entry")
    parser.add_argument("--engine", default="cpu")
    parser.add_argument("--record", type=Path, help="keep results here, and skip its good ones")
    parser.add_argument("-v", "--verbose", action="store_true", help="list all that do not pass")
    return parser.parse_args()


def _read_records(path):
    lines = path.read_text().splitlines() if path and path.exists() else []
    return {(record["name"], record["type"]): record for record in map(json.loads, lines)}


def _is_good(record):
    return record is not None and is_acceptable(record["name"], record["type"], record["verdict"])


def _print_counts(records, type_names):
    print(f"\ntorch {torch.__version__}")
    print(*(f"{heading:>9}" for heading in ("", *VERDICTS, "samples")))
    for type_name in type_names:
        of_type = [record for record in records if record["type"] == type_name]
        counts = Counter(record["verdict"] for record in of_type)
        row = type_name, *(counts[v] for v in VERDICTS), sum(r["samples"] for r in of_type)
        print(*(f"{cell:>9}" for cell in row))


def main():
    options = _parse_arguments()
    os.environ.update(FRIT_TEST_ENGINE=options.engine, FRIT_CACHE_MEGABYTES="0")
    names = [name for name in ENTRIES if re.search(options.pattern, name)]
    jobs = [(name, each) for each in options.types for name in names if supports(name, each)]
    gc.freeze()  # Spares the collector all that PyTorch has imported.
    records = _read_records(options.record)
    open_jobs = [job for job in jobs if not _is_good(records.get(job))]
    with open(options.record or os.devnull, "a") as log:
        for record in _judge_all(open_jobs, options.samples):
            records[record["name"], record["type"]] = record
            print(json.dumps(record), file=log, flush=True)
            if not _is_good(record) or (options.verbose and record["verdict"] != "passed"):
                print("{verdict}: {name} in {type}: {reason}".format(**record), flush=True)
    _print_counts([records[job] for job in jobs], options.types)
    return 0 if all(_is_good(records[job]) for job in jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
