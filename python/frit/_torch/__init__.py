"""The `torch.compile` backend.

`backend` hands the graph to AOTAutograd. `partition` cuts each resulting ATen graph into `region`s,
whose ops `translate` looks up in `rules`. `linking` compiles them, and what is left runs in
PyTorch, in the `host` graph.
"""
