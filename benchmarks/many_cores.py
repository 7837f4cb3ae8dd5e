"""Model how far graphs with few results would speed up on many cores. It is no measurement.

Each graph is compiled for this machine's row with more cores, and its kernels are timed here on
one thread. The model lets a kernel's tasks take equal times, and run in rounds of one for each
core. It leaves out the limits of memory and the cost of waking threads.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

GRAPHS = sorted(Path(__file__).with_suffix("").glob("*.frit"))


def write_row(command: str, path: Path, cores: int) -> None:
    subprocess.run([command, "arch", "host", "-o", path], check=True, stdout=subprocess.DEVNULL)
    database = json.loads(path.read_text())
    (row,) = database["architectures"].values()
    row["capabilities"]["Cores"] = cores
    path.write_text(json.dumps(database))


def kernels_on_one_thread(command: str, graph: Path, row: Path) -> list[dict[str, Any]]:
    settings = {"FRIT_ARCHITECTURE_FILE": str(row), "FRIT_NUM_THREADS": "1"}
    report = subprocess.check_output([command, "bench", graph, "--json"], env=os.environ | settings)
    return list(json.loads(report)["kernels"])


def modelled_seconds(kernel: dict[str, Any], cores: int) -> float:
    tasks = max(kernel["tasks"], 1)
    return float(kernel["seconds"] * math.ceil(tasks / cores) / tasks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path, default=GRAPHS)
    parser.add_argument("--cores", type=int, default=128)
    parser.add_argument("--least", type=float, default=0, help="fail below this speed-up")
    parser.add_argument("--frit", default="frit", help="the command")
    args = parser.parse_args()
    print(f"{'graph':20}{'one core':>12}{'speed-up':>10}{'over plan for one':>19}  tasks")
    speed_ups = []
    with tempfile.TemporaryDirectory() as folder:
        one, many = Path(folder, "one.json"), Path(folder, "many.json")
        write_row(args.frit, one, 1)
        write_row(args.frit, many, args.cores)
        for graph in args.graphs:
            kernels = kernels_on_one_thread(args.frit, graph, many)
            serial = sum(kernel["seconds"] for kernel in kernels)
            parallel = sum(modelled_seconds(kernel, args.cores) for kernel in kernels)
            # Splitting adds work, which a plan for one core is spared.
            unsplit = sum(each["seconds"] for each in kernels_on_one_thread(args.frit, graph, one))
            speed_ups.append(serial / parallel)
            print(
                f"{graph.stem:20}{1e3 * serial:9.2f} ms{serial / parallel:10.0f}"
                f"{unsplit / parallel:19.0f}  {[kernel['tasks'] for kernel in kernels]}"
            )
    return int(min(speed_ups) < args.least)


if __name__ == "__main__":
    sys.exit(main())
