"""Whole recurrent layers, each as one loop."""

import functools
from collections.abc import Sequence
from typing import Any

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Call, aten, rule
from frit._torch.whole_layers import TWINS

# For each kind of layer: Frit's op, its attributes, and where each of its gates is in PyTorch.
_KINDS: dict[str, tuple[str, dict[str, str], Sequence[int]]] = {
    "lstm": ("lstm", {}, (0, 3, 1, 2)),
    "gru": ("gru", {}, (1, 0, 2)),
    "rnn_tanh": ("rnn", {"activation": "tanh"}, (0,)),
    "rnn_relu": ("rnn", {"activation": "relu"}, (0,)),
}
_ONEDNN_LSTM = 2


def _layer(
    kind: str,
    call: Call,
    x: Value,
    states: Sequence[Value],
    parameters: Sequence[Operand],
    is_reversed: bool,
) -> list[Value]:
    """One direction of one layer. Gives the hidden state of each step, and then the last states."""
    op, attributes, order = _KINDS[kind]

    def reordered(parameter: Operand) -> Value:
        sizes = [parameter.shape[0] // len(order)] * len(order)
        gates = call.builder.apply("split", parameter, axis=0, sizes=sizes)
        return call("concat", *(gates[place] for place in order), axis=0)

    operands = x, *states, *map(reordered, parameters)
    return call.builder.apply(op, *operands, reverse=is_reversed, **attributes)


def _stack_of_layers(
    kind: str,
    call: Call,
    x: Value,
    initial: Operand | Sequence[Operand],
    parameters: Sequence[Operand],
    has_biases: bool,
    layers: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Value]:
    directions, count = 1 + is_bidirectional, 4 if has_biases else 2
    if len(parameters) != layers * directions * count:
        raise UnsupportedError("with projections")
    if dropout and is_training and layers > 1:
        raise UnsupportedError("with dropout")
    initial = [initial] if isinstance(initial, Operand) else initial
    axes = [1, 0, 2] if is_batch_first else [0, 1, 2]
    x = call("permute", x, axes=axes)
    last_states = []
    for layer in range(layers):
        sequences = []
        for direction in range(directions):
            place = layer * directions + direction
            states = [call("pick", each, axis=0, index=place) for each in initial]
            own = parameters[place * count : (place + 1) * count]
            sequence, *last = _layer(kind, call, x, states, own, direction == 1)
            sequences.append(sequence)
            last_states.append([call("unsqueeze", state, axes=[0]) for state in last])
        x = call("concat", *sequences, axis=2)
    stacks = [call("concat", *each, axis=0) for each in zip(*last_states, strict=True)]
    return [call("permute", x, axes=axes), *stacks]


for _kind in _KINDS:
    rule(getattr(aten, _kind).input, TWINS[_kind])(functools.partial(_stack_of_layers, _kind))


@rule(aten.mkldnn_rnn_layer.default)
def onednn_layer(call: Call, x: Operand, *arguments: Any) -> list[Value | None]:
    """The last result is a workspace for PyTorch's gradient."""
    parameters, initial, settings = arguments[:4], arguments[4:6], arguments[6:]
    is_reversed, batch_sizes, mode, size, _, has_biases, _, is_batch_first, _ = settings
    if mode != _ONEDNN_LSTM or batch_sizes or is_batch_first:
        raise UnsupportedError("except as an LSTM with its steps first")
    states = [call("reshape", state, shape=[x.shape[1], size]) for state in initial]
    return [
        *_layer("lstm", call, x, states, parameters[: 4 if has_biases else 2], is_reversed),
        None,
    ]
