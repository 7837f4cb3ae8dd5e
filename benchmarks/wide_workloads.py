"""More fusions, from vision, training, physics and finance, each at three sizes.

They have odd sizes, short inner axes, reductions over middle axes, several math functions at once,
and f64 and bf16. A maker takes about how many elements its largest tensor is to have.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, randn

from cases import BF16, F64, Case, case, uniform, widened

# In the second-level cache, in the third, and in memory.
ELEMENTS = {"s": 60_000, "m": 1_000_000, "l": 14_000_000}


# Vision.


def normalize_image(pixels: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return ((pixels.to(mean.dtype) / 255 - mean) / deviation).permute(0, 3, 1, 2).contiguous()


def rgb_to_ycbcr(image: Tensor) -> Tensor:
    red, green, blue = image.unbind(-1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.stack((luma, 0.564 * (blue - luma) + 0.5, 0.713 * (red - luma) + 0.5), -1)


def group_norm_silu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """On channels-last images, in groups of 10 channels."""
    grouped = x.unflatten(-1, (-1, 10))
    variance, mean = torch.var_mean(grouped, (1, 3), correction=0, keepdim=True)
    return F.silu(((grouped - mean) * (variance + 1e-5).rsqrt()).flatten(-2) * weight + bias)


def channel_softmax(logits: Tensor) -> Tensor:
    return logits.softmax(1)


def sobel(image: Tensor) -> Tensor:
    across = image[:, :, 2:] - image[:, :, :-2]
    down = image[:, 2:] - image[:, :-2]
    x = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    y = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return (x * x + y * y).sqrt()


def box_overlap(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union, for all pairs."""
    low = torch.maximum(a[:, None, :2], b[None, :, :2])
    high = torch.minimum(a[:, None, 2:], b[None, :, 2:])
    sides = (high - low).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    area_a, area_b = ((box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]) for box in (a, b))
    return shared / (area_a[:, None] + area_b[None] - shared)


# Training.


def layer_norm_gradient(grad: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
    centred = x - x.mean(-1, keepdim=True)
    scale = ((centred * centred).mean(-1, keepdim=True) + 1e-5).rsqrt()
    normal, weighted = centred * scale, grad * weight
    along = (weighted * normal).mean(-1, keepdim=True)
    by_x = scale * (weighted - weighted.mean(-1, keepdim=True) - normal * along)
    return by_x, (grad * normal).sum(0), grad.sum(0)


def gelu_gradient(grad: Tensor, x: Tensor) -> Tensor:
    h = widened(x)
    density = (-0.5 * h * h).exp() / math.sqrt(2 * math.pi)
    return (widened(grad) * (0.5 + 0.5 * (h * math.sqrt(0.5)).erf() + h * density)).to(x.dtype)


def softmax_gradient(grad: Tensor, weights: Tensor) -> Tensor:
    g, w = widened(grad), widened(weights)
    return (w * (g - (g * w).sum(-1, keepdim=True))).to(grad.dtype)


def batch_norm_relu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    variance, mean = torch.var_mean(x, (0, 2, 3), correction=0, keepdim=True)
    return ((x - mean) * (variance + 1e-5).rsqrt() * weight + bias).relu()


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    entropy = logits.clamp(min=0) - logits * targets + (-logits.abs()).exp().log1p()
    chance = logits.sigmoid()
    miss = chance * (1 - targets) + (1 - chance) * targets
    return (entropy * miss * miss * (0.75 - 0.5 * targets)).mean()


def distillation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    wanted = (teacher / 2).log_softmax(-1)
    return (wanted.exp() * (wanted - (student / 2).log_softmax(-1))).sum(-1)


# Physics.


def gravity(places: Tensor, masses: Tensor) -> Tensor:
    offsets = places[None] - places[:, None]
    closeness = ((offsets * offsets).sum(-1, keepdim=True) + 0.01).rsqrt()
    return (offsets * (masses[None, :, None] * closeness * closeness * closeness)).sum(1)


def heat_step(u: Tensor) -> Tensor:
    """On a periodic grid."""
    neighbours = u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1)
    return u + 0.1 * (neighbours + u.roll(1, 2) + u.roll(-1, 2) - 6 * u)


def rotate_by_quaternion(q: Tensor, v: Tensor) -> Tensor:
    w, x, y, z = (q * (q * q).sum(-1, keepdim=True).rsqrt()).unbind(-1)
    a, b, c = v.unbind(-1)
    s, t, u = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    turned = a + w * s + y * u - z * t, b + w * t + z * s - x * u, c + w * u + x * t - y * s
    return torch.stack(turned, -1)


def haversine(latitude: Tensor, longitude: Tensor, origin: Tensor) -> Tensor:
    north, east = ((latitude - origin[0]) / 2).sin(), ((longitude - origin[1]) / 2).sin()
    return 12742 * (north * north + origin[0].cos() * latitude.cos() * east * east).sqrt().asin()


# Finance.


def asian_option(noise: Tensor, strikes: Tensor) -> Tensor:
    """The mean payoff for each strike, over paths of 37 steps."""
    average = (100 * (0.0005 + 0.03 * noise).cumsum(1).exp()).mean(1)
    return (average[:, None] - strikes).clamp(min=0).mean(0)


def bond_duration(flows: Tensor, years: Tensor, rates: Tensor) -> tuple[Tensor, ...]:
    present = flows * (1 + rates[:, None]).pow(-years)
    price = present.sum(1)
    return price, (present * years).sum(1) / price


def return_moments(prices: Tensor) -> tuple[Tensor, ...]:
    """The Sharpe ratio and the skew over time, which is the middle axis."""
    returns = (prices[:, 1:] / prices[:, :-1]).log()
    mean = returns.mean(1, keepdim=True)
    centred = returns - mean
    deviation = (centred * centred).mean(1).sqrt()
    return mean[:, 0] / deviation, (centred * centred * centred).mean(1) / deviation**3


def bollinger_score(prices: Tensor) -> Tensor:
    """How far each price lies from the mean of the last 20."""
    variance, mean = torch.var_mean(prices.unfold(1, 20, 1), -1, correction=0)
    return (prices[:, 19:] - mean) / variance.sqrt()


def rows(elements: int, *rest: int) -> tuple[int, ...]:
    """An odd number of rows of the shape `rest`."""
    return elements // math.prod(rest) | 1, *rest


def side(elements: int, rank: int = 2) -> int:
    return int(elements ** (1 / rank)) | 1


def images(elements: int, channels: int) -> tuple[int, int, int]:
    """The number, the height and the width of some images."""
    count = 2 if elements < 100_000 else 6
    height = side(elements // (count * channels))
    return count, height, height + 2


def planes(elements: int, channels: int) -> Tensor:
    count, height, width = images(elements, channels)
    return randn(count, channels, height, width)


def boxes(count: int) -> Tensor:
    corners = uniform(0, 1, count, 2)
    return torch.cat((corners, corners + uniform(0.1, 0.5, count, 2)), 1)


def pair(shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> list[Tensor]:
    return [randn(shape).to(dtype) for _ in range(2)]


def channels_last(elements: int) -> Tensor:
    count, height, width = images(elements, 160)
    return randn(count, height * width, 160)


MAKERS: dict[str, Callable[[int], Case]] = {
    "normalize_image": lambda n: case(
        normalize_image,
        torch.randint(256, (*images(n, 3), 3), dtype=torch.uint8),
        uniform(0.4, 0.5, 3),
        uniform(0.2, 0.3, 3),
    ),
    "rgb_to_ycbcr": lambda n: case(rgb_to_ycbcr, uniform(0, 1, *images(n, 3), 3)),
    "group_norm_silu": lambda n: case(group_norm_silu, channels_last(n), *pair((160,))),
    "channel_softmax": lambda n: case(channel_softmax, planes(n, 21)),
    "sobel": lambda n: case(sobel, randn(images(n, 1))),
    "box_overlap": lambda n: case(box_overlap, boxes(side(n)), boxes(side(n) + 6)),
    "layer_norm_gradient": lambda n: case(layer_norm_gradient, *pair(rows(n, 1000)), randn(1000)),
    "gelu_gradient": lambda n: case(gelu_gradient, *pair(rows(n, 1531), BF16)),
    "softmax_gradient": lambda n: case(
        softmax_gradient, randn(rows(n, 197)).to(BF16), randn(rows(n, 197)).softmax(-1).to(BF16)
    ),
    "batch_norm_relu": lambda n: case(batch_norm_relu, planes(n, 24), *pair((24, 1, 1))),
    "focal_loss": lambda n: case(focal_loss, randn(rows(n, 91)), uniform(0, 1, *rows(n, 91))),
    "distillation_loss": lambda n: case(distillation_loss, *pair(rows(n, 1001))),
    "gravity": lambda n: case(gravity, randn(side(n // 3), 3), uniform(1, 2, side(n // 3))),
    "heat_step": lambda n: case(heat_step, randn([side(n // 2, 3)] * 3, dtype=F64)),
    "rotate_by_quaternion": lambda n: case(
        rotate_by_quaternion, randn(n // 4 | 1, 4), randn(n // 4 | 1, 3)
    ),
    "haversine": lambda n: case(
        haversine, *(uniform(-1, 1, size).to(F64) for size in (n // 4 | 1, n // 4 | 1, 2))
    ),
    "asian_option": lambda n: case(asian_option, randn(rows(n, 37)), uniform(90, 110, 5)),
    "bond_duration": lambda n: case(
        bond_duration,
        uniform(1, 5, *rows(n // 4, 13)).to(F64),
        uniform(0.1, 30, *rows(n // 4, 13)).to(F64),
        uniform(0.01, 0.08, rows(n // 4, 13)[0]).to(F64),
    ),
    "return_moments": lambda n: case(
        return_moments, uniform(50, 150, *rows(n // 2, 253, 23)).to(F64)
    ),
    "bollinger_score": lambda n: case(bollinger_score, uniform(50, 150, *rows(n // 8, 503))),
}
