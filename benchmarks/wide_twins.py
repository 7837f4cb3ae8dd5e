"""The workloads of wide_workloads.py, written for JAX."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import rsqrt
from jax.scipy.special import erf

import wide_workloads as w
from cases import Fn


def rgb_to_ycbcr(image: Array) -> Array:
    red, green, blue = jnp.unstack(image, axis=-1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return jnp.stack((luma, 0.564 * (blue - luma) + 0.5, 0.713 * (red - luma) + 0.5), -1)


def standardized(x: Array, axes: tuple[int, ...]) -> Array:
    return (x - x.mean(axes, keepdims=True)) * rsqrt(x.var(axes, keepdims=True) + 1e-5)


def group_norm_silu(x: Array, weight: Array, bias: Array) -> Array:
    normal = standardized(x.reshape(*x.shape[:2], -1, 10), (1, 3))
    return jax.nn.silu(normal.reshape(x.shape) * weight + bias)


def sobel(image: Array) -> Array:
    across = image[:, :, 2:] - image[:, :, :-2]
    down = image[:, 2:] - image[:, :-2]
    x = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    y = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return jnp.sqrt(x * x + y * y)


def box_overlap(a: Array, b: Array) -> Array:
    low = jnp.maximum(a[:, None, :2], b[None, :, :2])
    sides = jnp.maximum(jnp.minimum(a[:, None, 2:], b[None, :, 2:]) - low, 0)
    shared = sides[..., 0] * sides[..., 1]
    area_a, area_b = ((box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]) for box in (a, b))
    return shared / (area_a[:, None] + area_b[None] - shared)


def layer_norm_gradient(grad: Array, x: Array, weight: Array) -> tuple[Array, ...]:
    centred = x - x.mean(-1, keepdims=True)
    scale = rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
    normal, weighted = centred * scale, grad * weight
    along = (weighted * normal).mean(-1, keepdims=True)
    by_x = scale * (weighted - weighted.mean(-1, keepdims=True) - normal * along)
    return by_x, (grad * normal).sum(0), grad.sum(0)


def gelu_gradient(grad: Array, x: Array) -> Array:
    h = x.astype(jnp.float32)
    density = jnp.exp(-0.5 * h * h) / math.sqrt(2 * math.pi)
    slope = 0.5 + 0.5 * erf(h * math.sqrt(0.5)) + h * density
    return (grad.astype(h.dtype) * slope).astype(x.dtype)


def softmax_gradient(grad: Array, weights: Array) -> Array:
    g, p = grad.astype(jnp.float32), weights.astype(jnp.float32)
    return (p * (g - (g * p).sum(-1, keepdims=True))).astype(grad.dtype)


def focal_loss(logits: Array, targets: Array) -> Array:
    entropy = jnp.maximum(logits, 0) - logits * targets + jnp.log1p(jnp.exp(-jnp.abs(logits)))
    chance = jax.nn.sigmoid(logits)
    miss = chance * (1 - targets) + (1 - chance) * targets
    return (entropy * miss * miss * (0.75 - 0.5 * targets)).mean()


def distillation_loss(student: Array, teacher: Array) -> Array:
    wanted = jax.nn.log_softmax(teacher / 2)
    return (jnp.exp(wanted) * (wanted - jax.nn.log_softmax(student / 2))).sum(-1)


def gravity(places: Array, masses: Array) -> Array:
    offsets = places[None] - places[:, None]
    closeness = rsqrt((offsets * offsets).sum(-1, keepdims=True) + 0.01)
    return (offsets * (masses[None, :, None] * closeness * closeness * closeness)).sum(1)


def heat_step(u: Array) -> Array:
    neighbours = [jnp.roll(u, shift, axis) for axis in range(3) for shift in (1, -1)]
    return u + 0.1 * (sum(neighbours[1:], neighbours[0]) - 6 * u)


def rotate_by_quaternion(q: Array, v: Array) -> Array:
    r, x, y, z = jnp.unstack(q * rsqrt((q * q).sum(-1, keepdims=True)), axis=-1)
    a, b, c = jnp.unstack(v, axis=-1)
    s, t, u = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    turned = a + r * s + y * u - z * t, b + r * t + z * s - x * u, c + r * u + x * t - y * s
    return jnp.stack(turned, -1)


def haversine(latitude: Array, longitude: Array, origin: Array) -> Array:
    north, east = jnp.sin((latitude - origin[0]) / 2), jnp.sin((longitude - origin[1]) / 2)
    chord = north * north + jnp.cos(origin[0]) * jnp.cos(latitude) * east * east
    return 12742 * jnp.arcsin(jnp.sqrt(chord))


def asian_option(noise: Array, strikes: Array) -> Array:
    average = (100 * jnp.exp(jnp.cumsum(0.0005 + 0.03 * noise, 1))).mean(1)
    return jnp.maximum(average[:, None] - strikes, 0).mean(0)


def bond_duration(flows: Array, years: Array, rates: Array) -> tuple[Array, ...]:
    present = flows * (1 + rates[:, None]) ** -years
    price = present.sum(1)
    return price, (present * years).sum(1) / price


def return_moments(prices: Array) -> tuple[Array, ...]:
    returns = jnp.log(prices[:, 1:] / prices[:, :-1])
    mean = returns.mean(1, keepdims=True)
    centred = returns - mean
    deviation = jnp.sqrt((centred * centred).mean(1))
    return mean[:, 0] / deviation, (centred * centred * centred).mean(1) / deviation**3


def bollinger_score(prices: Array) -> Array:
    count = prices.shape[1] - 19
    lagged = [prices[:, lag : lag + count] for lag in range(20)]
    mean = sum(lagged) / 20
    return (lagged[-1] - mean) / jnp.sqrt(sum((x - mean) ** 2 for x in lagged) / 20)


TWINS: dict[Fn, Callable[..., Any]] = {
    w.normalize_image: lambda pixels, mean, deviation: (
        (pixels.astype(mean.dtype) / 255 - mean) / deviation
    ).transpose(0, 3, 1, 2),
    w.rgb_to_ycbcr: rgb_to_ycbcr,
    w.group_norm_silu: group_norm_silu,
    w.channel_softmax: lambda logits: jax.nn.softmax(logits, 1),
    w.sobel: sobel,
    w.box_overlap: box_overlap,
    w.layer_norm_gradient: layer_norm_gradient,
    w.gelu_gradient: gelu_gradient,
    w.softmax_gradient: softmax_gradient,
    w.batch_norm_relu: lambda x, weight, bias: jax.nn.relu(
        standardized(x, (0, 2, 3)) * weight + bias
    ),
    w.focal_loss: focal_loss,
    w.distillation_loss: distillation_loss,
    w.gravity: gravity,
    w.heat_step: heat_step,
    w.rotate_by_quaternion: rotate_by_quaternion,
    w.haversine: haversine,
    w.asian_option: asian_option,
    w.bond_duration: bond_duration,
    w.return_moments: return_moments,
    w.bollinger_score: bollinger_score,
}
