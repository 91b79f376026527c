"""What the native `pt2c export` hands over to. Its help is in src/cli/export_command.cpp."""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pt2c._command import DOES_NOT_FIT, DONE, run_command
from pt2c._pretrained import collector_paused, require_extra
from pt2c._verify.text import printable_lines, result_text


def _parse() -> tuple[argparse.Namespace, list[str]]:
    """Also gives the options that are for `convert`."""
    parser = argparse.ArgumentParser(prog="pt2c export", allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--pt2c", required=True)
    parser.add_argument("--context", type=int)
    parser.add_argument("--calibrate", type=Path, action="append", default=[])
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--trust-remote-code", action="store_true")
    return parser.parse_known_args()


def _flags(options: Mapping[str, Any], given: list[str]) -> Iterator[str]:
    """The keywords of `convert` as its command's flags, where the user has not set them."""
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if keyword == "constants":
            for name, numbers in value.items():
                if not any(each.startswith(f"--constant={name}=") for each in given):
                    yield f"--constant={name}={','.join(map(str, numbers))}"
        elif keyword == "calibrate":
            yield from (f"{flag}={each}" for each in value)
        elif not any(each.partition("=")[0] == flag for each in given):
            yield flag if value is True else f"{flag}={value}"


def _run() -> int:
    arguments, given = _parse()
    require_extra()
    with collector_paused():
        from pt2c._pretrained.pipeline import Request, export

    def convert_archives(archives: Mapping[str, Path], path: Path, own: dict[str, Any]) -> None:
        methods = [f"{name}={each}" if name else str(each) for name, each in archives.items()]
        command = [arguments.pt2c, "convert", *methods, f"--output={path}"]
        done = subprocess.run(
            [*command, *_flags(own, given), *given], stdout=subprocess.PIPE, encoding="utf-8"
        )
        if done.returncode:
            sys.exit(done.returncode)
        print(done.stdout.replace(str(path.parent), str(arguments.output.parent)), end="")

    values = {flag: value for flag, _, value in (each.partition("=") for each in given)}
    request = Request(
        arguments.model,
        arguments.output,
        arguments.context,
        arguments.verify,
        arguments.trust_remote_code,
        arguments.calibrate,
        values.get("--device", "cpu"),
        takes_pixels="--image" in values,
    )
    result = export(request, convert_archives)
    names = ", ".join(Path(each).name for each in result.files)
    notes = [f"note: {each}" for each in result.notes]
    print(printable_lines([f"exported for {result.task}: {names}", *notes]))
    if result.verified is None:
        return DONE
    print(result_text(result.verified))
    return DONE if result.verified else DOES_NOT_FIT


if __name__ == "__main__":
    sys.exit(run_command(_run))
