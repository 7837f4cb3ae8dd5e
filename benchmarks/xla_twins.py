"""The workloads written for JAX, keyed by their torch functions, so that XLA can race too."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erf

import wide_twins
import workloads as w
from cases import Fn


def normal_cdf(x: Array) -> Array:
    return 0.5 + 0.5 * erf(x * math.sqrt(0.5))


def add_layernorm(x: Array, residual: Array, weight: Array, bias: Array) -> Array:
    h = x + residual
    centred = h - h.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * weight + bias


def rmsnorm(x: Array, weight: Array) -> Array:
    h = x.astype(jnp.float32)
    return (
        h * jax.lax.rsqrt((h * h).mean(-1, keepdims=True) + 1e-6) * weight.astype(h.dtype)
    ).astype(x.dtype)


def rotary(x: Array, cos: Array, sin: Array) -> Array:
    half = x.shape[-1] // 2
    return x * cos + jnp.concatenate((-x[..., half:], x[..., :half]), -1) * sin


def adam(p: Array, g: Array, m: Array, v: Array) -> tuple[Array, ...]:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 1e-3 * (m / (1 - 0.9**10)) / (jnp.sqrt(v / (1 - 0.999**10)) + 1e-8), m, v


def black_scholes(spot: Array, strike: Array, years: Array) -> tuple[Array, ...]:
    rate, vol = 0.02, 0.3
    spread = vol * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
    discounted = strike * jnp.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def lstm_cell(gates: Array, cell: Array) -> tuple[Array, ...]:
    i, f, g, o = jnp.split(gates, 4, 1)
    cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
    return jax.nn.sigmoid(o) * jnp.tanh(cell), cell


TWINS: dict[Fn, Callable[..., Any]] = {
    **wide_twins.TWINS,
    w.bias_gelu: lambda x, bias: (x + bias) * normal_cdf(x + bias),
    w.swiglu: lambda a, b: jax.nn.silu(a) * b,
    w.add_layernorm: add_layernorm,
    w.rmsnorm: rmsnorm,
    w.masked_softmax: lambda scores, hidden: jax.nn.softmax(
        jnp.where(hidden, -jnp.inf, scores * 0.125), -1
    ),
    w.cross_entropy: lambda logits, target: (
        -jnp.take_along_axis(jax.nn.log_softmax(logits), target[:, None], 1)[:, 0]
    ),
    w.rotary: rotary,
    w.adam: adam,
    w.black_scholes: black_scholes,
    w.column_stats: lambda x: (x.mean(0), x.var(0)),
    w.transpose_add: lambda a, b: a + b.T,
    w.nearest: lambda a, b: jnp.sqrt(((a[:, None] - b[None]) ** 2).sum(-1).min(1)),
    w.lstm_cell: lstm_cell,
    w.dequant_add: lambda q, scale, x: q.astype(scale.dtype) * scale + x,
    w.chain8: lambda a, b: jnp.abs(jnp.maximum((a + b) * a - b, 0) * 0.5 + a) * b,
    w.matmul: jnp.matmul,
    w.causal_attention: lambda q, k, v: jax.nn.dot_product_attention(
        *(t.swapaxes(1, 2) for t in (q, k, v)), is_causal=True
    ).swapaxes(1, 2),
}
