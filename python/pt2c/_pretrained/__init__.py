"""`export`: from a pretrained model's name to the files that its runtime needs.

Only this file imports without the `export` extra.
"""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pt2c._api import convert
from pt2c._source import StrPath
from pt2c.errors import ConversionWarning, Error
from pt2c.results import ExportResult


def require_extra() -> None:
    needed = ("torch", "transformers", "safetensors")
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        raise Error(
            f"export needs {', '.join(missing)}, which this Python lacks",
            "install the `export` extra with `pip install 'pt2c[export]'`",
        )


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Imports and tracing make millions of objects that live on. Scanning them takes a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def export_pretrained(
    model: StrPath,
    output: StrPath,
    *,
    context: int | None = None,
    verify: bool = False,
    trust_remote_code: bool = False,
    **options: Any,
) -> ExportResult:
    """Writes a model of transformers, sentence-transformers or timm, with its preprocessing.

    `model` is a name on the Hugging Face hub, or a folder. `context` is the most tokens that it
    takes. `verify` compares the result with the real model. `options` are those of `convert`.
    """
    require_extra()
    with collector_paused():
        from pt2c._pretrained.pipeline import Request, export

    def convert_archives(archives: Mapping[str, Path], path: Path, own: dict[str, Any]) -> None:
        constants = own.get("constants", {}) | dict(options.get("constants") or {})
        merged = own | options | {"constants": constants, "calibrate": own["calibrate"]}
        for each in convert(archives, path, **merged).diagnostics:
            warnings.warn(str(each), ConversionWarning, stacklevel=2)

    samples = options.get("calibrate") or ()
    paths = [samples] if isinstance(samples, str | os.PathLike) else samples
    request = Request(
        os.fspath(model),
        Path(output),
        context,
        verify,
        trust_remote_code,
        [Path(each) for each in paths],
        options.get("device") or "cpu",
        takes_pixels=options.get("image") is not None,
    )
    return export(request, convert_archives)
