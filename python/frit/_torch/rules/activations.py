"""Activation functions. Their gradients come from PyTorch's decompositions."""

from frit._torch.builder import Value
from frit._torch.rules.table import Argument, Call, aten, promoting, rule

for _name in ("relu", "sigmoid", "silu", "mish", "hardsigmoid", "hardswish"):
    rule(getattr(aten, _name))(promoting(_name))


@rule(aten.gelu)
def gelu(call: Call, x: Value, approximate: str = "none") -> Value:
    return call("gelu", x, approximate=approximate)


@rule(aten.leaky_relu)
def leaky_relu(call: Call, x: Value, negative_slope: float = 0.01) -> Value:
    return call("leaky_relu", x, slope=negative_slope)


@rule(aten.elu)
def elu(call: Call, x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
    return call("elu", x, alpha=alpha, scale=scale, input_scale=input_scale)


@rule(aten.celu)
def celu(call: Call, x: Value, alpha: float = 1) -> Value:
    return elu(call, x, alpha, 1, 1 / alpha)


@rule(aten.softplus)
def softplus(call: Call, x: Value, beta: float = 1, threshold: float = 20) -> Value:
    return call("softplus", x, beta=beta, threshold=threshold)


@rule(aten.hardtanh)
def hardtanh(call: Call, x: Value, min_val: Argument = -1, max_val: Argument = 1) -> Value:
    return call.promoted("clamp", x, min_val, max_val)


@rule(aten.log_sigmoid_forward)
def log_sigmoid_forward(call: Call, x: Value) -> tuple[Value, Value]:
    """The backward op reads the second result."""
    return call("log_sigmoid", x), call("exp", call("neg", call("abs", x)))
