"""`frit.jit`.

`api` looks a call's `arguments` up in a cache, and a `guard` checks that what the function has
captured is unchanged. On a miss, `tracing` finds those `captures`, and makes a `recording`: the
function runs on stand-ins, among `shadows` of the captured objects. An `array` records NumPy's
functions in a graph by way of `rules`, and a `number` records Python's arithmetic on a `tape`. That
`trace` then becomes a `program`.
"""
