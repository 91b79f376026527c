"""Has `pt2c verify` pass each subject of some suites that pt2c converts.

It calls the function behind the command, which spares each subject PyTorch's start-up.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import catalog
from cache import Entry
from converters import Refused, convert_with_pt2c, pt2c_program


def verified(entry: Entry, out: Path) -> bool | None:
    """None if there is no converted model to verify."""
    import pt2c
    from pt2c._verify.text import conclusion_text, result_text

    if catalog.prepare(entry):
        return None
    try:
        convert_with_pt2c(entry.archive, out)
    except Refused:
        return None
    start = time.monotonic()
    try:
        result = pt2c.verify(entry.archive, out)
    except pt2c.Error as error:
        print(f"{entry.name}: {error}", flush=True)
        return False
    text = conclusion_text(result) if result else "\n" + result_text(result)
    print(f"{entry.name} ({time.monotonic() - start:.0f} s): {text}", flush=True)
    return result.ok


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=[s for s in catalog.SUITES if s != "opinfo"])
    parser.add_argument("--to", choices=["onnx", "pte", "tflite", "aimodel"], default="onnx")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern for the names")
    arguments = parser.parse_args()
    sys.path.insert(0, str(Path(pt2c_program()).with_name("python")))

    entries = [entry for suite in arguments.suites for entry in catalog.entries(suite)]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"model.{arguments.to}")
        results = [verified(entry, out) for entry in entries if arguments.only.search(entry.name)]
    passed, failed = results.count(True), results.count(False)
    print(f"verify: {passed} passed, {failed} failed, {results.count(None)} not converted")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
