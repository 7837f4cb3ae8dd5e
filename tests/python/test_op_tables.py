"""The manual's lists of supported ops are what tools/op_tables.py makes of Frit's tables."""

import runpy

from doc_blocks import ROOT


def test_the_lists_of_supported_ops_are_up_to_date():
    pages = runpy.run_path(str(ROOT / "tools" / "op_tables.py"))["pages"]()
    for path, text in pages.items():
        assert path.read_text() == text, f"{path.name}: run `python tools/op_tables.py --write`"
