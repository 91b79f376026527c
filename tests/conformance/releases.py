"""Other releases of the runtimes than the installed ones, each unpacked into the cache once."""

import contextlib
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from cache import folder

# For each format: its runtime's package, the oldest release that pt2c supports, and the one before
# the installed one.
PACKAGES = {
    "onnx": ("onnxruntime", "1.20.1", "1.31.1"),
    "pte": ("executorch", "1.0.1", "1.5.1"),
    "tflite": ("ai-edge-litert", "1.4.0", "2.3.0"),
}
LOADERS = ("file", "mmap", "buffer")


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


@dataclass(frozen=True)
class Release:
    """Written as `onnxruntime==1.20.1`. ExecuTorch runs from C++, and from 1.5 on takes settings,
    as in `executorch==1.5.1,mmap,cache`: a loader, and the weight cache that phones have."""

    package: str
    version: str
    loader: str | None = None
    has_weight_cache: bool = False

    @classmethod
    def parse(cls, text: str) -> "Release":
        requirement, *settings = text.split(",")
        package, _, release = requirement.partition("==")
        if not release or not {*settings} <= {*LOADERS, "cache"}:
            raise ValueError(f"{text} is not PACKAGE==VERSION[,{'|'.join(LOADERS)}[,cache]]")
        loader = next((each for each in settings if each in LOADERS), "file" if settings else None)
        return cls(package, release, loader, "cache" in settings)

    def __str__(self) -> str:
        settings = [self.loader, "cache" if self.has_weight_cache else None]
        return ",".join(filter(None, [f"{self.package}=={self.version}", *settings]))

    def site(self) -> Path:
        """The folder that holds the package, which is downloaded if need be."""
        site = folder("releases") / f"{self.package}-{self.version}"
        if not site.exists():
            with tempfile.TemporaryDirectory(dir=site.parent) as scratch:
                pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
                wanted = ["--only-binary=:all:", f"{self.package}=={self.version}"]
                subprocess.run([*pip, "--dest", scratch, *wanted], check=True, capture_output=True)
                zipfile.ZipFile(next(Path(scratch).iterdir())).extractall(Path(scratch, "site"))
                with contextlib.suppress(OSError):  # Another process was quicker.
                    Path(scratch, "site").rename(site)
        return site


def tested_releases(to: str) -> list[Release]:
    """The oldest, the previous and the newest, set up as phones have them where that can be."""
    package, *older = PACKAGES[to]
    releases = [*older, version(package)]
    if to != "pte":
        return [Release(package, each) for each in releases]
    return [
        Release(package, each, "mmap", True) if numbers(each) >= (1, 5) else Release(package, each)
        for each in releases
    ]
