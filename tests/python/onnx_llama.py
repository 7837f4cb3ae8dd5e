"""A small Llama with random 4-bit weights, in the form that onnxruntime's model builder writes.

Its inputs are `input_ids`, an `attention_mask` over the past and the new tokens, and `CACHES`. Its
outputs are `logits`, and then the caches after the step, in the same order.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, HIDDEN, INNER, LAYERS = 96, 64, 160, 2
HEADS, SHARED_HEADS, HEAD = 4, 2, 16
BLOCK, POSITIONS = 32, 256
PARTS = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
CACHES = [f"past_key_values.{part}" for part in PARTS]
PRESENTS = [f"present.{part}" for part in PARTS]


def model_of(nodes, inputs, outputs, constants, opset=21):
    """A model that may use onnxruntime's ops. `constants` has arrays by name."""
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "g", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def rotation_tables(width, positions=POSITIONS):
    angles = np.outer(np.arange(positions), 1e4 ** (-np.arange(0, width, 2) / width))
    return np.float32(np.cos(angles)), np.float32(np.sin(angles))


class Builder:
    def __init__(self, accuracy_level):
        self.random = np.random.default_rng(5)
        self.accuracy_level = accuracy_level
        self.nodes, self.constants = [], {}

    def constant(self, array):
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def add(self, op, *inputs, outputs=None, **attributes):
        """Gives the name of the first output."""
        outputs = outputs or [f"{op}{len(self.nodes)}"]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs[0]

    def own(self, op, *inputs, **attributes):
        return self.add(op, *inputs, domain="com.microsoft", **attributes)

    def weights(self, rows, depth, scale):
        codes = self.random.integers(256, size=(rows, depth // BLOCK, BLOCK // 2), dtype=np.uint8)
        return codes, np.float32(self.random.uniform(-scale, scale, codes.shape[:2]))

    def embedding(self, ids):
        codes, scales = self.weights(VOCABULARY, HIDDEN, 0.3)
        table = self.constant(codes.reshape(VOCABULARY, -1))
        return self.own("GatherBlockQuantized", table, ids, self.constant(scales), block_size=BLOCK)

    def linear(self, x, depth, columns, outputs=None):
        weights = map(self.constant, self.weights(columns, depth, 0.4 / depth**0.5))
        form = {"bits": 4, "block_size": BLOCK, "accuracy_level": self.accuracy_level}
        return self.own("MatMulNBits", x, *weights, K=depth, N=columns, outputs=outputs, **form)

    def gains(self):
        return self.constant(np.float32(self.random.uniform(0.5, 1.5, HIDDEN)))

    def add_and_norm(self, x, change):
        """Gives the sum and its norm."""
        names = [f"norm{len(self.nodes)}", "", "", f"sum{len(self.nodes)}"]
        op = "SkipSimplifiedLayerNormalization"
        return names[3], self.own(op, x, change, self.gains(), epsilon=1e-5, outputs=names)


def llama(accuracy_level=0):
    b = Builder(accuracy_level)
    one = b.constant(np.int64([1]))
    last = b.add("Sub", b.add("ReduceSum", "attention_mask", one), one)
    total = b.add("Gather", b.add("Shape", "attention_mask"), b.constant(np.int64(1)))
    lengths = [b.add("Cast", each, to=TensorProto.INT32) for each in (last, total)]
    tables = [b.constant(table) for table in rotation_tables(HEAD)]
    x = b.embedding("input_ids")
    normed = b.add("SimplifiedLayerNormalization", x, b.gains(), epsilon=1e-5)
    for layer in range(LAYERS):
        own = slice(2 * layer, 2 * layer + 2)
        packed = b.linear(normed, HIDDEN, (HEADS + 2 * SHARED_HEADS) * HEAD)
        mixed = b.own(
            "GroupQueryAttention",
            *(packed, "", "", *CACHES[own], *lengths, *tables),
            outputs=[f"mixed{layer}", *PRESENTS[own]],
            num_heads=HEADS,
            kv_num_heads=SHARED_HEADS,
            do_rotary=1,
        )
        x, normed = b.add_and_norm(x, b.linear(mixed, HEADS * HEAD, HIDDEN))
        gate, up = (b.linear(normed, HIDDEN, INNER) for _ in range(2))
        gated = b.add("Mul", b.add("Mul", gate, b.add("Sigmoid", gate)), up)
        x, normed = b.add_and_norm(x, b.linear(gated, INNER, HIDDEN))
    b.linear(normed, HIDDEN, VOCABULARY, outputs=["logits"])

    def caches(names, length):
        shape = ["batch", SHARED_HEADS, length, HEAD]
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]

    inputs = [
        helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"]),
        helper.make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch", "total"]),
        *caches(CACHES, "past"),
    ]
    logits = helper.make_tensor_value_info(
        "logits", TensorProto.FLOAT, ["batch", "length", VOCABULARY]
    )
    return model_of(b.nodes, inputs, [logits, *caches(PRESENTS, "present")], b.constants)


def empty_caches(batch, capacity=0):
    return {name: np.zeros((batch, SHARED_HEADS, capacity, HEAD), np.float32) for name in CACHES}


def steps(prompt_lengths, count):
    """The tokens and the mask of a prompt that is padded on the right, then `count` steps."""
    random = np.random.default_rng(6)
    mask = np.int64(np.arange(max(prompt_lengths)) < np.array(prompt_lengths)[:, None])
    yield {"input_ids": random.integers(VOCABULARY, size=mask.shape), "attention_mask": mask}
    for _ in range(count):
        mask = np.pad(mask, [(0, 0), (0, 1)], constant_values=1)
        ids = random.integers(VOCABULARY, size=(len(mask), 1))
        yield {"input_ids": ids, "attention_mask": mask}
