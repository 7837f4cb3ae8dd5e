"""Print the tables of docs/performance.md from the results of race.py, and draw its chart."""

import argparse
import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from race import tensors
from workloads import GROUPS, make

PEERS = {"eager": "Eager", "inductor": "Inductor", "ort": "onnxruntime", "xla": "XLA"}
WIDE = [group for group in GROUPS if group.startswith("wide_")]


@dataclass(frozen=True)
class Row:
    ms: dict[str, float]  # Of the engines that ran.

    @property
    def peer(self) -> str:
        return min(self.ms.keys() & PEERS.keys(), key=self.ms.__getitem__)

    @property
    def ratio(self) -> float:
        return self.ms[self.peer] / self.ms["frit"]


Groups = dict[str, dict[str, Row]]


def read_results(folder: Path) -> Groups:
    groups: Groups = {}
    for group in GROUPS:
        if (path := folder / f"{group}.json").exists():
            groups[group] = {
                name: Row({engine: min(r["ms"].values()) for engine, r in row.items() if r["ms"]})
                for name, row in json.loads(path.read_text()).items()
            }
    return groups


def geomean(rows: dict[str, Row]) -> float:
    return statistics.geometric_mean(row.ratio for row in rows.values())


def attention_flops(
    query: torch.Size, key: torch.Size, value: torch.Size, *settings: object, **_: object
) -> int:
    is_causal = len(settings) > 1 and settings[1]
    return int(sdpa_flop_count(query, key, value)) // (2 if is_causal else 1)


def floor_ms(group: str, name: str, args: argparse.Namespace) -> float:
    """The longer of moving each tensor once, and of the products. It ignores math functions."""
    case = make(group, name)
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    counter = FlopCounterMode(display=False, custom_mapping={attention: attention_flops})
    with torch.no_grad(), counter:
        moved = [*case.args, *tensors(case.fn(*case.args))]
    if isinstance(case.fn, nn.Module):
        moved += case.fn.state_dict().values()
    memory = sum(tensor.nbytes for tensor in moved) / args.bandwidth
    return float(max(memory, counter.get_total_flops() / args.gflops) / 1e6)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_table(groups: Groups, args: argparse.Namespace) -> None:
    print_row("Workload", *PEERS.values(), "Frit", "Floor", "Fastest peer / Frit")
    print("|---|" + "--:|" * (len(PEERS) + 3))
    for group, rows in groups.items():
        if group in WIDE:
            continue
        print_row(f"**{group}**", *[""] * (len(PEERS) + 2), f"**{geomean(rows):.2f}**")
        for name, row in rows.items():
            times = [f"{row.ms[e]:.3g}" if e in row.ms else "" for e in (*PEERS, "frit")]
            floor = "" if group == "small" else f"{floor_ms(group, name, args):.3g}"
            print_row(name, *times, floor, f"{row.ratio:.2f}")
    print()


def print_wide_table(groups: Groups) -> None:
    sizes = {group: groups[group] for group in WIDE if group in groups}
    if not sizes:
        return
    print_row("Workload", *(f"`{size}` | Fastest peer / Frit" for size in sizes))
    print("|---|" + "--:|---|" * len(sizes))
    for name in next(iter(sizes.values())):
        rows = [size[name] for size in sizes.values()]
        print_row(name, *(f"{r.ms['frit']:.3g} | {r.ratio:.2f} {PEERS[r.peer]}" for r in rows))
    print_row("**Geometric mean**", *(f" | **{geomean(size):.2f}**" for size in sizes.values()))
    print()


def chart(groups: Groups) -> str:
    """A line of dots for each group, on a logarithmic axis."""
    left, per_doubling, line, top = 150, 100, 30, 40
    ticks = (0.5, 1, 2, 4, 8, 16, 32)
    bottom = top + line * len(groups)

    def x(ratio: float) -> int:
        return round(left + per_doubling * math.log2(min(max(ratio, 0.45), ticks[-1]) / ticks[0]))

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="20">Time of the fastest peer / Frit: a dot for each workload</text>',
    ]
    for tick in ticks:
        colour = "#333" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {top - 5}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle">{tick}</text>')
    for number, (group, rows) in enumerate(groups.items()):
        y = top + line * number + line // 2
        parts.append(f'<text x="10" y="{y + 4}">{group}: {geomean(rows):.2f}</text>')
        for name, row in rows.items():
            colour = "#1f6fb2" if row.ratio >= 1 else "#c8402b"
            dot = f'cx="{x(row.ratio)}" cy="{y}" r="5" fill="{colour}" opacity="0.6"'
            parts.append(f"<circle {dot}><title>{name}: {row.ratio:.2f}</title></circle>")
    size = f'width="{x(ticks[-1]) + 20}" height="{bottom + 30}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds GROUP.json, and gets race.svg")
    parser.add_argument("--bandwidth", type=float, default=120, help="of memory, in GB/s")
    parser.add_argument("--gflops", type=float, default=510, help="of all cores, in f32")
    args = parser.parse_args()
    groups = read_results(args.folder)
    if not groups:  # Only races that print their own tables have run.
        return
    print_table(groups, args)
    print_wide_table(groups)
    (args.folder / "race.svg").write_text(chart(groups))


if __name__ == "__main__":
    main()
