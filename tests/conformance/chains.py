"""Runs each command on a long chain of nodes, with a stack too small to recurse along it."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from converters import pt2c_program
from editing import graph, node, tensor, tensor_type, with_graph

STACK_BYTES = 512 << 10
COMMANDS = [
    ["inspect", "--graph"],
    ["check"],
    ["convert", "-o", "chain.onnx"],
    ["convert", "-o", "chain.pte"],
]


def save_chain(path: Path, length: int) -> None:
    """A third each of plain operators, of writes in place, and of views with a write at the end."""
    third = length // 3
    operators = ["sin"] * (length - 2 * third - 1) + ["cos_"] * third + ["alias"] * third + ["neg_"]
    names = ["x", *(f"v{i}" for i in range(length))]
    nodes = [
        node(f"aten.{operator}.default", names[i + 1], {"self": tensor(names[i])})
        for i, operator in enumerate(operators)
    ]
    with_graph(graph(nodes, dict.fromkeys(names, tensor_type(2)), names[-1])).save(path)


def _shrink_stack() -> None:
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


def try_chain(length: int) -> list[str]:
    """Returns a line for each command that fails."""
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        save_chain(Path(folder) / "chain.pt2", length)
        for command in COMMANDS:
            start = time.monotonic()
            done = subprocess.run(
                [pt2c_program(), *command, "chain.pt2"],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                preexec_fn=_shrink_stack,
                timeout=1200,
            )
            line = f"{' '.join(command)}: exit {done.returncode}"
            print(f"{length} nodes, {line} after {time.monotonic() - start:.1f} s", flush=True)
            if done.returncode:
                faults.append(line)
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=1_000_000)
    sys.exit(bool(try_chain(parser.parse_args().length)))
