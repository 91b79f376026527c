"""Holds `pt2c check` to PyTorch's and ExecuTorch's own verifiers: `python -m verifiers --help`."""
