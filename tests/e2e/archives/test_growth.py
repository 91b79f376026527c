"""Time and memory follow the job."""

import filecmp
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest
from editing import Archive, tensor_type
from growth import GRAPHS, Sketch, formats_of, integer
from support import convert, run_pt2c

MEGABYTE = 1 << 20


def capped(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize("name", GRAPHS)
def test_many_nodes_buffers_and_views(name):
    """The cap is far above what linear work needs, and far below what quadratic work would."""
    archive = GRAPHS[name](8000).save()
    for to in formats_of(name):
        cap = capped(resource.RLIMIT_CPU, 20)
        done = run_pt2c("convert", archive, "-o", f"out.{to}", preexec_fn=cap)
        assert done.returncode == 0, done.stderr


def with_large_weight(rows, columns, strides):
    g = Sketch(columns)
    weight = g.value(tensor_type(rows, columns) | {"strides": [integer(n) for n in strides]})
    g.buffers[weight] = g.types[weight]
    archive = g.archive(g.call("add.Tensor", weight, other="x"))
    values = (np.arange(rows * columns, dtype=np.int32) % 251).astype(np.float32)
    archive["weight_0"] = values.tobytes()
    return archive, np.lib.stride_tricks.as_strided(
        values, (rows, columns), [4 * n for n in strides]
    )


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_deflated_weight_that_is_larger_than_memory(is_transposed):
    rows, columns = 8191, 8200
    archive, weight = with_large_weight(rows, columns, (1, rows) if is_transposed else (columns, 1))
    stored = archive.save(Path("stored.pt2"))
    with zipfile.ZipFile("deflated.pt2", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as deflated:
        for name, contents in archive.entries.items():
            deflated.writestr(name, contents)
    cap = capped(resource.RLIMIT_DATA, 256 * MEGABYTE)
    for command in (["inspect"], ["check"], ["convert", "-o", "out.onnx"]):
        done = run_pt2c(*command, "deflated.pt2", preexec_fn=cap)
        assert done.returncode == 0, done.stderr
    assert filecmp.cmp("out.onnx", convert(stored, Path("stored.onnx")), shallow=False)
    assert Path("out.onnx").read_bytes().endswith(weight.tobytes())


def test_entries_that_a_command_does_not_need_stay_deflated():
    archive = Archive.sample()
    contents = bytearray(archive.zipped(zipfile.ZIP_DEFLATED))
    with zipfile.ZipFile(archive.save(method=zipfile.ZIP_DEFLATED)) as listed:
        entry = listed.getinfo(archive.name("weight_0"))
    contents[entry.header_offset + 30 + len(entry.filename)] = 0xFF  # No block starts like this.
    Path("damaged.pt2").write_bytes(contents)
    assert run_pt2c("inspect", "damaged.pt2").returncode == 0
    assert (
        "weight_0 does not decompress" in run_pt2c("convert", "damaged.pt2", "-o", "a.onnx").stderr
    )
