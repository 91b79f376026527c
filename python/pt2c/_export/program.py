"""What `export` returns."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pt2c import _native
from pt2c._api import require_written
from pt2c._source import StrPath, encode_path
from pt2c.errors import Error
from pt2c.results import ConvertResult

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from pt2c._verify.runtimes import OnnxRuntime

_WEIGHTS = {None: "auto", True: "external", False: "embed"}
TARGETS = {".onnx": "onnx", ".pte": "executorch", ".tflite": "litert", ".aimodel": "coreai"}


def extension_of(destination: object) -> str:
    """That of the format which its name asks for. ONNX is the default."""
    name = getattr(destination, "name", destination)
    suffix = Path(name).suffix.lower() if isinstance(name, str | os.PathLike) else ""
    return suffix if suffix in TARGETS else ".onnx"


class OnnxProgram:
    """A model that converts, with the commonly used parts of `torch.onnx.ONNXProgram`.

    It holds the weights as they were at export, in a temporary file that lasts as long as it does.
    """

    def __init__(
        self,
        program: ExportedProgram,
        archive: Path,
        folder: tempfile.TemporaryDirectory[str],
        options: dict[str, Any],
    ) -> None:
        self.exported_program = program
        self._archive = archive
        self._options = options
        weakref.finalize(self, folder.cleanup)
        _native.inspect(encode_path(archive), True, **options)  # Finds a wrong name at once.

    def save(
        self, destination: StrPath | IO[bytes], *, external_data: bool | None = None
    ) -> ConvertResult:
        """Writes to a path or to a binary file object, in the format that its name says."""
        if isinstance(destination, str | os.PathLike):
            weights = None if external_data is None else bool(external_data)
            return self._write(destination, _WEIGHTS[weights])
        if external_data:
            raise Error("external_data needs a path, and not a file object")
        if extension_of(destination) == ".aimodel":
            raise Error("an .aimodel is a folder, and needs a path")
        with tempfile.TemporaryDirectory(dir=self._archive.parent) as folder:
            path = Path(folder, "model" + extension_of(destination))
            result = self._write(path, "embed")
            with path.open("rb") as file:
                shutil.copyfileobj(file, destination)
        return result

    def optimize(self) -> None:
        """Has nothing left to do, since every conversion cleans up the graph."""

    @property
    def model_proto(self) -> Any:
        """A new `onnx.ModelProto`. Changes to it do not reach `save`."""
        import onnx

        return onnx.load(self._path)

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Runs the model in ONNX Runtime. Gives the ONNX outputs as tensors."""
        from pt2c._verify.inputs import flatten_call

        leaves = flatten_call(self.exported_program, args, kwargs)
        return tuple(self._runtime.run(leaves).values())

    def _write(self, path: StrPath, weights: str) -> ConvertResult:
        methods, output = [(encode_path(self._archive), True, "")], encode_path(path)
        options = self._options | {"extension": extension_of(path), "weights": weights}
        return require_written(_native.convert(methods, output, **options))

    @cached_property
    def _path(self) -> Path:
        path = self._archive.with_suffix(".onnx")
        self._write(path, "auto")
        return path

    @cached_property
    def _runtime(self) -> OnnxRuntime:
        from pt2c._verify.runtimes import OnnxRuntime

        return OnnxRuntime(self._path, self.exported_program)

    def _verify(self, args: tuple[Any, ...], kwargs: dict[str, Any], extension: str) -> None:
        from pt2c._verify import verify
        from pt2c._verify.text import result_text

        path = self._path if extension == ".onnx" else self._archive.with_suffix(extension)
        if not path.exists():
            self._write(path, "auto")
        result = verify(self.exported_program, path, inputs=[(args, kwargs)])
        if not result:
            raise Error("the converted model differs from PyTorch:\n" + result_text(result))
