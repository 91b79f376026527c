"""What the native `pt2c verify` hands over to. Its help is in src/cli/verify_command.cpp."""

import argparse
import importlib
import sys

from pt2c._command import DOES_NOT_FIT, DONE, run_command
from pt2c._verify import require_extra, verify
from pt2c._verify.text import conclusion_text, trial_text
from pt2c.errors import Error


def _fixed_size(text: str) -> tuple[str, int]:
    dimension, _, size = text.partition("=")
    if not size.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(f"expected DIM=N, not {text!r}")
    return dimension, int(size)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="pt2c verify", usage="see `pt2c verify --help`")
    parser.add_argument("model")
    parser.add_argument("output")
    parser.add_argument("--inputs", action="append", default=[])
    parser.add_argument("--tolerance", type=float)
    parser.add_argument("--max-loss", type=float)
    parser.add_argument("--import", action="append", default=[], dest="modules")
    parser.add_argument("--fix-dim", action="append", default=[], type=_fixed_size)
    parser.add_argument("--program")
    parser.add_argument("--method")
    parser.add_argument("--on")
    parser.add_argument("--trust", action="store_true")
    return parser.parse_args()


def _import_users_module(name: str) -> None:
    sys.path.append("")
    try:
        importlib.import_module(name)
    except Exception as error:
        raise Error(f"cannot import {name}: {error}") from error


def _run(arguments: argparse.Namespace) -> int:
    require_extra(arguments.output)
    from pt2c._verify.inputs import read_inputs

    for name in arguments.modules:
        _import_users_module(name)
    result = verify(
        arguments.model,
        arguments.output,
        inputs=[read_inputs(path) for path in arguments.inputs],
        tolerance=arguments.tolerance,
        max_loss=arguments.max_loss,
        fix_dims=dict(arguments.fix_dim),
        program=arguments.program,
        method=arguments.method,
        trust=arguments.trust,
        on=arguments.on,
        on_trial=lambda trial: print(trial_text(trial), flush=True),
    )
    print(conclusion_text(result))
    return DONE if result else DOES_NOT_FIT


if __name__ == "__main__":
    sys.exit(run_command(lambda: _run(_parse())))
