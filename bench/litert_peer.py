"""Converts archives with litert-torch, in an environment that has nothing else of the project.

Takes pairs of an archive and an output. Beside each output it writes the seconds that it took, or
null if litert-torch fails on it. The first pair is converted twice, to pay for imports and caches.
"""

import json
import sys
import time
from pathlib import Path

import litert_torch
import torch
import torchvision  # noqa: F401  Lets archives with its operators load.


def seconds_to_convert(archive: str, out: str) -> float | None:
    start, used = time.perf_counter(), time.process_time()
    try:
        program = torch.export.load(archive)
        module = program.module(check_guards=False)
        module.training = False
        litert_torch.convert(module, *program.example_inputs).export(out)
    except Exception as error:
        print(f"{archive}: {error}", file=sys.stderr)
        return None
    return min(time.perf_counter() - start, time.process_time() - used)


if __name__ == "__main__":
    seconds_to_convert(*sys.argv[1:3])
    for archive, out in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        Path(f"{out}.json").write_text(json.dumps(seconds_to_convert(archive, out)))
