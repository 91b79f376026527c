"""Where exported subjects are kept. Reading the cache never imports PyTorch."""

import importlib.util
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@cache
def _torch_version() -> str:
    # The package's metadata lacks the build suffix, and an import takes seconds.
    spec = importlib.util.find_spec("torch")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("PyTorch is not installed: run `make venv`")
    source = Path(spec.origin).with_name("version.py").read_text()
    return str(re.findall(r"^__version__ = ['\"](.+)['\"]", source, re.MULTILINE)[0])


@cache
def folder(suite: str) -> Path:
    root = Path(os.environ.get("ACCEPTANCE_CACHE", Path.home() / ".cache/pt2c-acceptance"))
    path = root / _torch_version() / suite
    path.mkdir(parents=True, exist_ok=True)
    return path


def write_atomically(path: Path, content: bytes) -> None:
    """Several judges may share the cache, and none may see half a file."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_bytes(content)
    partial.replace(path)


@dataclass(frozen=True)
class Entry:
    """The files of one subject."""

    suite: str
    name: str

    def _file(self, suffix: str) -> Path:
        return folder(self.suite) / (self.name.replace("/", "-").replace(".", "_") + suffix)

    @property
    def archive(self) -> Path:
        return self._file(".pt2")

    @property
    def runs(self) -> Path:
        """Eager PyTorch's inputs and results. Written after the archive, so it marks that whole."""
        return self._file(".runs")

    @property
    def arrays(self) -> Path:
        """The runs again, as NumPy arrays."""
        return self._file(".arrays")

    @property
    def skipped(self) -> Path:
        """Why PyTorch gives no archive that can be judged."""
        return self._file(".skipped")

    def is_cached(self) -> bool:
        return self.runs.exists() or self.skipped.exists()

    def forget(self) -> None:
        for path in (self.arrays, self.runs, self.skipped, self.archive):
            path.unlink(missing_ok=True)
