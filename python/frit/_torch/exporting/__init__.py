"""Programs from `torch.export` as Frit graphs. docs/export.md is the manual.

`archive` reads a `.pt2` file. `signature` names the program's inputs and outputs, and `symbols` its
dynamic sizes. `tracing` makes the ATen graph that `torch.compile` would, and `conversion` puts all
of it into one region. Nothing runs beside that region, so what the backend leaves to its host is
part of the graph here: arithmetic on sizes, and the checks of them (`assumptions`).
"""
