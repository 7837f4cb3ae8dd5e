#!/usr/bin/env python3
"""Writes the AMD rows of the architecture database, by asking LLVM what each processor can do."""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROBES = ROOT / "tools" / "amd_probes.txt"
ROWS = ROOT / "src" / "target" / "amd_rows.inc"
TRIPLE = "amdgcn-amd-amdhsa"

FAMILIES = {
    "gfx908": "CDNA 1",
    "gfx90a": "CDNA 2",
    "gfx942": "CDNA 3",
    "gfx950": "CDNA 4",
    "gfx1012": "RDNA 1",
    "gfx1030": "RDNA 2",
    "gfx1100": "RDNA 3",
    "gfx1101": "RDNA 3",
    "gfx1102": "RDNA 3",
    "gfx1150": "RDNA 3.5",
    "gfx1151": "RDNA 3.5",
    "gfx1200": "RDNA 4",
    "gfx1201": "RDNA 4",
}
# Whether a target's name may switch on sramecc and xnack.
SWITCHES = ("sramecc-support", "xnack-support")


@dataclass(frozen=True)
class Probe:
    """A line of amd_probes.txt."""

    capability: str
    value: int
    test: str
    argument: str


@dataclass(frozen=True)
class Findings:
    """What LLVM says of one processor."""

    family: str
    assembled: set[str]
    features: set[str]
    code_objects: set[str]


class Llvm:
    """The programs in one folder of LLVM."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(
        self, program: str, *options: str, source: str = ""
    ) -> subprocess.CompletedProcess[str]:
        # Some refusals are aborts, which must be quick and leave no file behind.
        with tempfile.TemporaryDirectory() as scratch:
            return subprocess.run(
                [self.folder / program, *options],
                input=source,
                capture_output=True,
                text=True,
                cwd=scratch,
                env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
            )

    def assemble(self, *options: str, source: str = "") -> subprocess.CompletedProcess[str]:
        return self.run("llvm-mc", f"-triple={TRIPLE}", *options, source=source)

    def assembled(self, processor: str, snippets: Iterable[str]) -> set[str]:
        """Those of `snippets` that draw no diagnostic. One run of the assembler tries them all."""
        lines = [(snippet, line) for snippet in snippets for line in snippet.split("|")]
        source = "".join(f"{line}\n" for _, line in lines)
        result = self.assemble(f"-mcpu={processor}", "-filetype=null", source=source)
        if result.returncode < 0 or "not a recognized processor" in result.stderr:
            sys.exit(f"llvm-mc cannot assemble for {processor}:\n{result.stderr}")
        numbers = re.findall(r"^<stdin>:(\d+):\d+: (?:error|warning)", result.stderr, re.MULTILINE)
        refused = {lines[int(number) - 1][0] for number in numbers}
        return {snippet for snippet, _ in lines} - refused

    def writes_code_object(self, version: str) -> bool:
        processor = next(iter(FAMILIES))  # The answer is the toolchain's, not the processor's.
        options = [f"--amdhsa-code-object-version={version}", "-filetype=obj", "-o", "empty.o"]
        return self.assemble(f"-mcpu={processor}", *options).returncode == 0

    def features(self, names: Iterable[str]) -> dict[str, set[str]]:
        """Those of `names` that each processor has.

        No program of LLVM prints them. But the inliner only inlines a function that needs a feature
        into one whose processor has it, so the calls that disappear give the answer.
        """
        pairs = [(processor, name) for name in names for processor in FAMILIES]
        source = f'target triple = "{TRIPLE}"\n'
        for number, (processor, name) in enumerate(pairs):
            cpu = f'"target-cpu"="{processor}"'
            source += (
                f'define void @needs{number}() {cpu} "target-features"="+{name}" {{ ret void }}\n'
            )
            source += (
                f"define void @has{number}() {cpu} {{ call void @needs{number}() ret void }}\n"
            )
        result = self.run("opt", "-S", "-passes=inline", source=source)
        if result.returncode != 0 or result.stderr:  # An unknown feature is only a warning.
            sys.exit(f"opt cannot tell the features:\n{result.stderr}")
        found: dict[str, set[str]] = {processor: set() for processor in FAMILIES}
        for number, (processor, name) in enumerate(pairs):
            if f"call void @needs{number}()" not in result.stdout:
                found[processor].add(name)
        return found


def read_probes() -> list[Probe]:
    probes = []
    for line in PROBES.read_text("utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            capability, value, test, *argument = line.split(maxsplit=3)
            probes.append(Probe(capability, int(value), test, "".join(argument)))
    return probes


def investigate(llvm: Llvm, probes: list[Probe]) -> dict[str, Findings]:
    def arguments(*tests: str) -> list[str]:
        return sorted({probe.argument for probe in probes if probe.test in tests})

    features = llvm.features([*arguments("feature", "no-feature"), *SWITCHES])
    code_objects = set(filter(llvm.writes_code_object, arguments("code-object")))
    return {
        processor: Findings(
            family,
            llvm.assembled(processor, arguments("assembles")),
            features[processor],
            code_objects,
        )
        for processor, family in FAMILIES.items()
    }


def passes(probe: Probe, findings: Findings, found_so_far: dict[str, int]) -> bool:
    match probe.test:
        case "assembles":
            return probe.argument in findings.assembled
        case "feature":
            return probe.argument in findings.features
        case "no-feature":
            return probe.argument not in findings.features
        case "code-object":
            return probe.argument in findings.code_objects
        case "with":
            return found_so_far[probe.argument] != 0
        case "family":
            return probe.argument in (findings.family, findings.family.split()[0])
        case "always":
            return True
    sys.exit(f"{PROBES.name}: {probe.capability} has the unknown test '{probe.test}'")


def capabilities(probes: list[Probe], findings: Findings) -> dict[str, int]:
    """The value of each capability, which is 0 where it is absent."""
    values: dict[str, int] = {}
    for probe in probes:
        if not values.get(probe.capability):
            values[probe.capability] = probe.value if passes(probe, findings, values) else 0
    return values


def to_source(probes: list[Probe], findings: dict[str, Findings]) -> str:
    lines = [
        "// Written by tools/amd_rows.py from tools/amd_probes.txt. Do not edit.",
        "",
        "constexpr std::array kAmdProcessors{",
    ]
    for processor, found in findings.items():
        sramecc, xnack = (str(switch in found.features).lower() for switch in SWITCHES)
        switches = f"/*sramecc=*/{sramecc}, /*xnack=*/{xnack}"
        lines.append(f'    AmdProcessor{{"{processor}", "{found.family}", {switches}}},')
    lines += ["};", "", "using Values = std::array<int, kAmdProcessors.size()>;", ""]
    lines += [
        "// A value for each of those processors, in order.",
        "constexpr std::array kAmdValues{",
    ]
    columns = [capabilities(probes, found) for found in findings.values()]
    for name in columns[0]:
        values = ", ".join(str(column[name]) for column in columns)
        lines.append(f"    std::pair{{{name}, Values{{{values}}}}},")
    return "\n".join([*lines, "};", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the rows are stale")
    parser.add_argument("--llvm", type=Path, default="/usr/lib/llvm-22/bin", help="LLVM's programs")
    options = parser.parse_args()

    probes = read_probes()
    source = to_source(probes, investigate(Llvm(options.llvm.resolve()), probes))
    if not options.check:
        ROWS.write_text(source, "utf-8")
    elif source != (written := ROWS.read_text("utf-8")):
        changes = difflib.unified_diff(written.splitlines(True), source.splitlines(True), n=0)
        sys.exit(f"{ROWS.name} is stale; run tools/amd_rows.py\n{''.join(changes)}")


if __name__ == "__main__":
    main()
