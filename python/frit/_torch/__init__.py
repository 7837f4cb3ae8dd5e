"""The `torch.compile` backend.

`backend` hands the graph to AOTAutograd. `partition` cuts each resulting ATen graph into `region`s,
whose ops `translate` looks up in `rules`. What is left runs in PyTorch, in the `host` function.
The outcome is `translated`, which is plain data, and AOTAutograd's cache keeps it where `caching`
allows. `linking` compiles its regions.
"""
