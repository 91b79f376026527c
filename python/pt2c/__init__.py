"""Checks exported PyTorch models, and converts them to ONNX, ExecuTorch, LiteRT or Core AI.

Importing this package imports neither torch nor NumPy.
"""

from pt2c._api import check, convert, inspect, partition, run
from pt2c._export import OnnxProgram, export
from pt2c._native import version as __version__
from pt2c._pretrained import export_pretrained
from pt2c._verify import verify
from pt2c.errors import ConversionWarning, DoesNotFitError, Error, InternalError
from pt2c.results import (
    CheckResult,
    ConvertResult,
    Diagnostic,
    ExportResult,
    Location,
    PartitionResult,
    Progress,
    Summary,
    VerifyResult,
)

__all__ = [
    "CheckResult",
    "ConversionWarning",
    "ConvertResult",
    "Diagnostic",
    "DoesNotFitError",
    "Error",
    "ExportResult",
    "InternalError",
    "Location",
    "OnnxProgram",
    "PartitionResult",
    "Progress",
    "Summary",
    "VerifyResult",
    "__version__",
    "check",
    "convert",
    "export",
    "export_pretrained",
    "inspect",
    "partition",
    "run",
    "verify",
]
