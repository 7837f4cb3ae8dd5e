"""`frit.jit`.

`api` looks a call's `arguments` up in a cache. On a miss the function runs on stand-ins: an `array`
records NumPy's functions in a graph by way of `rules`, and a `number` records Python's arithmetic
on a `tape`. That `trace` then becomes a `program`.
"""
