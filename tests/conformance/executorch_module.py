"""Calls a .pte through ExecuTorch's C++ Module."""

import ctypes
import functools
import hashlib
import importlib
import os
import subprocess
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from recording import Array
from releases import Release

SOURCE = Path(__file__).with_suffix(".cpp")
# By the numbers that ExecuTorch gives them.
_DTYPES = dict(enumerate(["uint8", "int8", "int16", "int32", "int64", "float16", "float32"]))
_DTYPES |= {7: "float64", 9: "complex64", 10: "complex128", 11: "bool", 15: "bfloat16"}
_NUMBERS = {name: number for number, name in _DTYPES.items()}
_LIBRARIES = ("", "_threadpool", "_backend_xnnpack", "_kernels_optimized", "_kernels_quantized")
_MOST_OUTPUTS = 1024
# torch::Library::_def, as PyTorch 2.9 had it.
_DECLARE_OPERATOR = (
    "_ZNR5torch7Library4_defEON3c1014FunctionSchemaEPNS1_12OperatorNameE"
    "RKSt6vectorIN2at3TagESaIS8_EENS_17_RegisterOrVerifyE"
)


class _Array(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("sizes", ctypes.c_int32 * 16),
        ("data", ctypes.c_void_p),
    )


def _compile(*arguments: object, to: Path, **options: Any) -> None:
    partial = to.with_suffix(f".{os.getpid()}")
    subprocess.run(
        ["c++", "-w", "-shared", "-fPIC", *arguments, "-o", partial], check=True, **options
    )
    partial.replace(to)


def _load_lazily(path: Path) -> None:
    """Functions that are never called may be missing."""
    assert ctypes.CDLL(None).dlopen(bytes(path), os.RTLD_LAZY | os.RTLD_GLOBAL), path


def _load_1_0(package: Path) -> None:
    """Its runtime lies in its Python bindings, which name functions that PyTorch no longer has."""
    importlib.import_module("torch")
    _load_lazily(next(package.glob("extension/pybindings/_portable_lib.*.so")))
    # The quantised kernels would declare themselves to PyTorch by one of those.
    stub = f'extern "C" void* {_DECLARE_OPERATOR}(void* library) {{ return library; }}'
    _compile("-xc++", "-", to=package / "stub.so", input=stub, text=True)
    _load_lazily(package / "stub.so")
    _load_lazily(package / "kernels/quantized/libquantized_ops_aot_lib.so")


@functools.cache
def _library(site: Path) -> ctypes.CDLL:
    package = site / "executorch"
    headers = package / "include", package / "include/executorch/runtime/core/portable_type/c10"
    flags = [
        "-std=c++17",
        "-DC10_USING_CUSTOM_GENERATED_MACROS",
        *(f"-I{each}" for each in headers),
    ]
    if site.name.startswith("executorch-1.0."):
        _load_1_0(package)
        flags.append("-DEXECUTORCH_1_0")
    else:
        flags += [f"-L{package}/lib", f"-Wl,-rpath,{package}/lib,--no-as-needed"]
        flags += [f"-lexecutorch{each}" for each in _LIBRARIES]
    built = site / f"module-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]}.so"
    if not built.exists():
        _compile(SOURCE, *flags, to=built)
    library = ctypes.CDLL(str(built))
    library.open_module.restype = ctypes.c_void_p
    return library


class Module:
    def __init__(self, path: Path, release: Release, shares_arenas: bool = False) -> None:
        self._library = _library(release.site())
        self._buffer = None
        if release.loader == "buffer":
            # Aligned as an app's buffer must be.
            self._buffer = np.memmap(path, mode="c")
        self._handle = ctypes.c_void_p(
            self._library.open_module(
                os.fsencode(path),
                ctypes.c_void_p(None if self._buffer is None else self._buffer.ctypes.data),
                ctypes.c_size_t(path.stat().st_size),
                release.loader == "mmap",
                release.has_weight_cache,
                shares_arenas,
            )
        )
        assert self._handle, "XNNPACK did not take the option for its weight cache"

    def __del__(self) -> None:
        self._library.close_module(self._handle)

    def __call__(self, inputs: list[Array], method: str = "forward") -> list[Array]:
        arrays = [np.array(each, order="C") for each in inputs]
        given = [_Array(_NUMBERS[a.dtype.name], a.ndim, a.shape, a.ctypes.data) for a in arrays]
        outputs = (_Array * _MOST_OUTPUTS)()
        count = self._library.call_method(
            self._handle, method.encode(), len(given), (_Array * len(given))(*given), outputs
        )
        if count < 0:
            raise RuntimeError(f"{method} failed with ExecuTorch's error {-count:#x}")
        results = [np.empty(o.sizes[: o.rank], _DTYPES[o.dtype]) for o in outputs[:count]]
        for result, output in zip(results, outputs, strict=False):
            ctypes.memmove(result.ctypes.data, output.data, result.nbytes)
        return results
