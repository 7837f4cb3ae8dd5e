"""Chooses how to serve a call for which there is no program yet.

The first of these that works is taken:

1. A trace in which the captured arrays are inputs, like the arguments. So are the captured numbers
   that have changed before. The others are constants, which makes for faster kernels.
2. A trace in which they are plain values, for code that needs them, as `np.linalg.inv(w)` or
   `x[mask]` does. Each later call compares the elements of such arrays.
3. The plain function.

If the function uses something that cannot be followed, its trace serves only one call. The next
trace usually records the same graph, and so finds its compiled code.
"""

from collections.abc import Callable, Container
from typing import Any, NamedTuple

from frit._jit.arguments import Arguments, is_object, is_setting
from frit._jit.captures import Captures, Place
from frit._jit.errors import NeedsValuesError
from frit._jit.fallback import Fallback
from frit._jit.guard import Guard
from frit._jit.program import Compiler, Program
from frit._jit.recording import Recording
from frit._jit.trace import History
from frit._jit.trees import containers_of, leaves_of


class Prepared(NamedTuple):
    program: Program | Fallback
    arguments: Arguments  # With the captured arrays that are inputs.
    slots: list[Any]
    is_reusable: bool


def prepare(
    function: Callable[..., Any],
    args: Any,
    kwargs: Any,
    arguments: Arguments,
    compiler: Compiler,
    history: History,
    changing: Container[Place],
    merges_twins: bool,
) -> Prepared:
    """`changing` has the places of numbers that have changed between earlier calls.

    With `merges_twins`, arrays that are the same memory get one stand-in.
    """
    given = [x for x in leaves_of((args, kwargs)) if is_setting(x) or is_object(x)]
    containers = list(containers_of((args, kwargs)))
    # A trace is given the real keys of a dict, and the real class of a named tuple.
    keys = [key for each in containers if type(each) is dict for key in each]
    classes = dict.fromkeys(map(type, containers)).keys() - {dict, list, tuple}
    captures = Captures([function, *given], [*keys, *classes])
    numbers = [place for place in captures.numbers if place in changing]

    def fall_back(reason: str, is_reusable: bool = True) -> Prepared:
        guard = Guard(captures, list(captures.arrays), list(captures.numbers))
        return Prepared(Fallback(reason, guard), arguments, [], is_reusable)

    if captures.exposed_stores:
        return fall_back(f"it may change shared state by way of {min(captures.exposed_stores)}")
    if captures.obstacle is not None:
        # What the obstacle did in a trace would be done again if that trace had to be given up.
        if captures.arrays or captures.may_be_changed:
            return fall_back(f"it uses {captures.obstacle}, and has captured arrays or state")
        if arguments.overlaps():
            return fall_back(f"it uses {captures.obstacle}, and its arguments overlap", False)

    attempts: list[tuple[list[int], list[Place]]] = [([], [])]
    takes_inputs = captures.obstacle is None and not captures.asks_for_types
    if (arrays := captures.possible_inputs()) and takes_inputs:
        attempts.insert(0, (arrays, []))
    if numbers and takes_inputs:
        attempts.insert(0, (arrays, numbers))
    for arrays, numbers in attempts:
        guard = Guard(captures, arrays, numbers)
        if guard.pinned and arguments.overlaps(guard.pinned):
            return fall_back("an argument overlaps an array that it has captured", False)
        extended = arguments.with_captured(
            [captures.arrays[key].value for key in arrays]
            + [captures.numbers[at].value for at in numbers]
        )
        twins = extended.twins() if merges_twins else {}
        recording = Recording(extended, captures, [*arrays, *numbers], twins, history)
        try:
            recording.run(function, args, kwargs)
            break
        except Exception as error:
            if captures.obstacle is not None or guard.inputs() is None:
                raise  # Running it again would repeat what it has changed.
            if arrays or numbers:
                continue
            if isinstance(error, NeedsValuesError) and (captures.arrays or captures.may_be_changed):
                return fall_back(str(error))
            raise
    is_reusable = captures.obstacle is None and guard.inputs() is not None
    program = Program(recording, guard, compiler)
    slots = program.tape.replay(extended.leaves)
    assert slots is not None
    return Prepared(program, extended, slots, is_reusable)
