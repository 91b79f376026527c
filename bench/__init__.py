"""Benchmarks of pt2c against PyTorch's own tools. Run `python -m bench --help`."""

import sys
from pathlib import Path

# The models, and the code that runs them, are those of the conformance suite.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/conformance"))
