"""Race OpenVINO and onnxruntime on six more architectures, with static and with dynamic sizes.

The table and the exit code are those of quantised_race.py. Each engine loads a dynamic file once,
for all the batches.
"""

import argparse
import sys
from collections.abc import Iterator

from peer_race import set_up
from quantised_race import Heat, add_race_flags, race_all
from wide_files import MODELS, dynamic_file, example, static_file


def heats_of(args: argparse.Namespace) -> Iterator[Heat]:
    for name in args.names:
        examples = {batch: example(name, batch) for batch in args.batches}
        if "static" in args.formats:
            for batch, inputs in examples.items():
                yield Heat(
                    static_file(name, batch, args.folder), {f"{name} static {batch}": inputs}
                )
        if "dynamic" in args.formats:
            calls = {f"{name} dynamic {batch}": inputs for batch, inputs in examples.items()}
            yield Heat(dynamic_file(name, args.folder), calls)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_race_flags(parser)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8], help="default: 1 8")
    parser.add_argument("--bf16", action="store_true", help="also race with bf16 arithmetic")


def main() -> int:
    args = set_up(__doc__, MODELS, ["static", "dynamic"], add_flags)
    if min(args.batches) < 1:
        raise SystemExit("a batch must be at least 1")
    return 0 if race_all(heats_of(args), args, with_bf16=args.bf16) else 1


if __name__ == "__main__":
    sys.exit(main())
