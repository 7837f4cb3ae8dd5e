"""The `torch.compile` backend.

`backend` hands the graph to AOTAutograd. `partition` cuts each resulting ATen graph into `region`s,
whose ops `translate` looks up in `rules`; what is left runs in PyTorch, in the `host` graph.
"""
