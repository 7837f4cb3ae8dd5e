"""The fenced blocks of README.md and docs/, and what their first lines mean to test_docs.py.

python, cpp, c   Runs. What it uses and does not define comes from the files in docs/ here.
cpp global       Declarations, outside any function.
output           What the blocks just before it print, with `...` for anything.
frit, yaml       A graph in the text form, and an architecture file.
sh               Its lines that call `frit` run. The others build and install, which CI does.
console          A command after `$ `, and what it prints. With `timed`, numbers may differ.
cmake            Builds the whole program of its page, if there is one.
text, or nothing No example.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
KINDS = {"python", "cpp", "cpp global", "c", "output", "frit", "yaml", "sh", "console"}
KINDS |= {"console timed", "cmake", "text", ""}

_FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: Path
    line: int
    kind: str
    code: str
    output: str | None = None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page):
    text = page.read_text()
    blocks, adjacent, end = [], [], 0
    for fence in _FENCE.finditer(text):
        if text[end : fence.start()].strip():
            adjacent = []
        end = fence.end()
        kind, code = fence.groups()
        block = Block(page, text.count("\n", 0, fence.start(2)) + 1, kind, code)
        assert kind in KINDS, f"{block} is of an unknown kind"
        if kind == "output":
            assert adjacent, f"{block} follows no example"
            for example in adjacent:
                example.output = code
        else:
            blocks.append(block)
            adjacent.append(block)
    return blocks


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def blocks_in(*kinds):
    return [block for block in BLOCKS if block.kind in kinds]
