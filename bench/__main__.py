"""Measures pt2c ($PT2C) beside PyTorch's own tools, and prints Markdown tables."""

import argparse
import importlib
import logging
import os
import pkgutil
import re
import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from converters import pt2c_program

from bench import sections
from bench.workspace import Workspace


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "onnxruntime"))
    return f"{os.cpu_count()} cores of {models[0] if models else os.uname().machine}; {packages}"


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(sections.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(known)} (all)")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="models")
    parser.add_argument("--layers", type=int, default=22, help="of the large Llama (22: 4.4 GB)")
    parser.add_argument(
        "--upstream",
        type=Path,
        metavar="FOLDER",
        help="keeps upstream's conversions and their times there, for the next run to reuse",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(known):
        parser.error(f"no section {', '.join(sorted(unknown))}")
    if not shutil.which(pt2c_program()):
        parser.error(f"no program at {pt2c_program()}: build it, or set PT2C")
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)

    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        upstream = options.upstream or Path(scratch, "upstream")
        upstream.mkdir(parents=True, exist_ok=True)
        workspace = Workspace(Path(scratch), upstream, options.only, options.layers)
        for name in options.sections or known:
            section = importlib.import_module(f"bench.sections.{name}")
            print(f"\n## {section.__doc__}\n", flush=True)
            section.run(workspace)
        for suffix, names in workspace.left_out.items():
            if names:
                print(f"\nLeft out, as upstream writes no {suffix} that runs: {', '.join(names)}")


if __name__ == "__main__":
    main()
