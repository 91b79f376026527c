"""Back ends for `transformers.exporters`. Importing this package registers them."""

from __future__ import annotations

import shutil
import tempfile
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from torch.export import ExportedProgram
from transformers.exporters import DynamoConfig, DynamoExporter, ExportFormat
from transformers.exporters.auto import register_backend

from pt2c._api import convert, inspect
from pt2c._signature import is_frozen, own_outputs
from pt2c._source import StrPath, save_program
from pt2c.errors import ConversionWarning
from pt2c.huggingface._fidelity import require_eager_results
from pt2c.huggingface._runners import (
    ConvertedFile,
    CoreAiRunner,
    ExecutorchRunner,
    LiteRtRunner,
    OnnxRunner,
)

__all__ = [
    "CoreAiConfig",
    "CoreAiExporter",
    "ExecutorchConfig",
    "ExecutorchExporter",
    "LiteRtConfig",
    "LiteRtExporter",
    "OnnxConfig",
    "OnnxExporter",
]


@dataclass
class _Config(DynamoConfig):
    options: dict[str, Any] = field(default_factory=dict)
    """Arguments of `pt2c.convert`."""

    def options_for(self, archive: Path) -> dict[str, Any]:
        return self.options


@dataclass
class OnnxConfig(_Config):
    export_format: str = "pt2c-onnx"
    opset_version: int | None = None

    def options_for(self, archive: Path) -> dict[str, Any]:
        return {"opset": self.opset_version} | self.options


@dataclass
class ExecutorchConfig(_Config):
    export_format: str = "pt2c-executorch"
    max_batch: int = 4
    max_length: int = 1024

    def options_for(self, archive: Path) -> dict[str, Any]:
        """Memory is planned ahead, and `dynamic=True` gives no axis a bound."""
        bounds = {
            each.symbol: self.max_batch if each.place.endswith(":0") else self.max_length
            for each in inspect(archive).dimensions
            if each.place and each.max is None
        }
        return {"max_dims": bounds} | self.options


@dataclass
class LiteRtConfig(_Config):
    export_format: str = "pt2c-litert"


@dataclass
class CoreAiConfig(_Config):
    export_format: str = "pt2c-coreai"


class _Exporter(DynamoExporter):
    requires_trust_remote_code = False

    def export_program(
        self, model: Any, sample_inputs: Any, config: _Config
    ) -> tuple[ConvertedFile, Any]:
        trace = super().export_program

        def traced(**changes: Any) -> tuple[ExportedProgram, Any]:
            program, metadata = trace(model, dict(sample_inputs), replace(config, **changes))
            return program, metadata

        program, metadata = traced(quantizer=None)
        require_eager_results(program, model, sample_inputs)
        if config.quantizer is not None:
            # Quantisers know only the formats of transformers. This one admits those of FX graphs.
            program, metadata = traced(export_format=ExportFormat.DYNAMO)
        outputs = enumerate(own_outputs(program))
        metadata.out_constants = [[i, each.value] for i, each in outputs if is_frozen(each)]
        folder = tempfile.TemporaryDirectory(prefix="pt2c-")
        archive = save_program(program, folder.name)
        path = archive.with_suffix(self.program_suffix)
        for each in convert(archive, path, **config.options_for(archive)).diagnostics:
            warnings.warn(str(each), ConversionWarning, stacklevel=2)
        archive.unlink()
        return ConvertedFile(path, folder), metadata

    @classmethod
    def save_program(cls, program: ConvertedFile, path: StrPath) -> None:
        shutil.copyfile(program.path, path)
        # An ONNX model knows these by name, which holds a tag of their contents.
        for weights in program.path.parent.glob("*.data"):
            shutil.copyfile(weights, Path(path).with_name(weights.name))
        if (weights := program.path.with_suffix(".ptd")).exists():
            shutil.copyfile(weights, Path(path).with_suffix(".ptd"))

    @classmethod
    def load_program(cls, path: StrPath) -> ConvertedFile:
        return ConvertedFile(Path(path))


class OnnxExporter(_Exporter):
    export_format, config_class, program_suffix = OnnxConfig.export_format, OnnxConfig, ".onnx"


class ExecutorchExporter(_Exporter):
    export_format = ExecutorchConfig.export_format
    config_class, program_suffix = ExecutorchConfig, ".pte"


class LiteRtExporter(_Exporter):
    export_format = LiteRtConfig.export_format
    config_class, program_suffix = LiteRtConfig, ".tflite"


class CoreAiExporter(_Exporter):
    export_format = CoreAiConfig.export_format
    config_class, program_suffix = CoreAiConfig, ".aimodel"

    @classmethod
    def save_program(cls, program: ConvertedFile, path: StrPath) -> None:
        shutil.copytree(program.path, path, dirs_exist_ok=True)


register_backend(CoreAiExporter, CoreAiRunner)
register_backend(OnnxExporter, OnnxRunner)
register_backend(ExecutorchExporter, ExecutorchRunner)
register_backend(LiteRtExporter, LiteRtRunner)
