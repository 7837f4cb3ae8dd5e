"""No line may leave public_names.txt once it is released. A parameter may only be added."""

import enum
import inspect
import pkgutil
from pathlib import Path

import frit

# Special methods that come from Python's own helpers, or are no promise.
NOT_LISTED = {"__new__", "__repr__", "__getnewargs__", "__replace__", "__setattr__", "__delattr__"}
MADE_ONLY_BY_FRIT = {
    frit.Event,
    frit.State,
    frit.Tensor,
    frit.Value,
    frit.onnx.backend.PreparedModel,
}


def parameters(function):
    """Their names and kinds, with `=` after each that may be left out."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=0", "=")


def members(kind):
    if issubclass(kind, enum.Enum):
        return [*kind.__members__, *(name for name in vars(kind) if not name.startswith("_"))]
    special = [
        name
        for name, member in vars(kind).items()
        if name.startswith("__") and inspect.isfunction(member) and name not in NOT_LISTED
    ]
    if kind in MADE_ONLY_BY_FRIT:
        special.remove("__init__")
    plain = [*vars(kind), *inspect.get_annotations(kind)]
    return [*special, *(name for name in plain if not name.startswith("_"))]


def describe(path, thing):
    is_function = inspect.isfunction(thing) or inspect.ismethod(thing)
    is_operator = path.endswith("__") and not path.endswith(("__init__", "__call__"))
    yield path + parameters(thing) if is_function and not is_operator else path
    if inspect.ismodule(thing) or inspect.isclass(thing):
        for name in thing.__all__ if inspect.ismodule(thing) else members(thing):
            yield from describe(f"{path}.{name}", getattr(thing, name, None))


def test_the_public_names_are_the_listed_ones():
    listed = set(Path(__file__).with_name("public_names.txt").read_text().splitlines())
    assert set(describe("frit", frit)) == listed


def test_every_other_module_is_private():
    for package, public in (frit, ["onnx"]), (frit.onnx, ["backend"]):
        names = {module.name for module in pkgutil.iter_modules(package.__path__)}
        names.discard("libfrit_onnxruntime")  # A shared library, which only looks like a module.
        assert [name for name in names if not name.startswith("_")] == public
