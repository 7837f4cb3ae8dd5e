"""Special functions, and ops that depend on how floats are represented."""

import functools
from typing import Any

import torch

from frit._torch.builder import Value
from frit._torch.rules.table import Call, aten, promoting, rule

_FUNCTIONS: dict[object, tuple[str, dict[str, int]]] = {
    aten.lgamma: ("lgamma", {}),
    aten.digamma: ("polygamma", {"order": 0}),
    aten.erfinv: ("erfinv", {}),
    aten.special_erfcx: ("erfcx", {}),
    aten.special_ndtri: ("ndtri", {}),
    aten.i0: ("bessel_i", {"order": 0}),
    aten.special_i1: ("bessel_i", {"order": 1}),
    aten.special_i0e: ("bessel_i", {"order": 0, "scaled": 1}),
    aten.special_i1e: ("bessel_i", {"order": 1, "scaled": 1}),
    aten.special_modified_bessel_i0: ("bessel_i", {"order": 0}),
    aten.special_modified_bessel_i1: ("bessel_i", {"order": 1}),
    aten.special_spherical_bessel_j0: ("spherical_bessel_j0", {}),
}


def _function(op: str, attributes: dict[str, Any], call: Call, x: Value) -> Value:
    return call.promoted(op, x, **attributes)


for _op, (_name, _attributes) in _FUNCTIONS.items():
    rule(_op)(functools.partial(_function, _name, _attributes))
for _name in ("hypot", "nextafter"):
    rule(getattr(aten, _name))(promoting(_name))


@rule(aten.polygamma)
def polygamma(call: Call, order: int, x: Value) -> Value:
    return call.promoted("polygamma", x, order=order)


@rule(aten.frexp.Tensor)
def frexp(call: Call, x: Value) -> list[Value]:
    return call.builder.apply("frexp", x)


@rule(aten.ldexp.Tensor)
def ldexp(call: Call, x: Value, exponent: Value) -> Value:
    if x.dtype.is_floating_point and not exponent.dtype.is_floating_point:
        return call("ldexp", x, call.cast(exponent, torch.int64))
    power_type = exponent.dtype if exponent.dtype.is_floating_point else torch.get_default_dtype()
    return call.widened("mul", x, call("exp2", call.cast(exponent, power_type)))
