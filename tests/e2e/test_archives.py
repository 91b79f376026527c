"""Archives as each version of PyTorch saves them, and as users pass them on."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import ARCHIVES, SAMPLE, convert, run, run_pt2c

VERSIONS = ["2.6.0", "2.7.1", "2.8.0", "2.9.1", "2.10.0", "2.14.1"]


def assert_computes_expected(archive):
    image = np.cos(np.arange(324, dtype=np.float32)).reshape(3, 3, 6, 6)
    expected = json.loads((ARCHIVES / "expected.json").read_text())["output"]
    (got,) = run(convert(archive, Path("model.onnx")), image)
    np.testing.assert_allclose(got, np.float32(expected), atol=1e-5, rtol=0, strict=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_version(version):
    assert_computes_expected(ARCHIVES / f"torch-{version}.pt2")


@pytest.mark.parametrize("version", ["2.6.0", "2.8.0", "2.14.1"])
def test_unpacked_and_zipped_again(version):
    with (
        zipfile.ZipFile(ARCHIVES / f"torch-{version}.pt2") as stored,
        zipfile.ZipFile("deflated.pt2", "w", zipfile.ZIP_DEFLATED) as deflated,
    ):
        for name in stored.namelist():
            deflated.writestr(name, stored.read(name))
    assert_computes_expected(Path("deflated.pt2"))


def test_renamed():
    assert_computes_expected(shutil.copy(SAMPLE, "another name.pt2"))


@pytest.mark.parametrize("weights", ["auto", "embed", "external", "link"])
def test_same_input_gives_same_bytes(weights):
    def files(folder):
        folder.mkdir()
        archive = shutil.copy(SAMPLE, folder / "model.pt2")
        convert(archive, folder / "model.onnx", "--weights", weights)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    assert files(Path("first")) == files(Path("second"))


def test_zip64_fields_are_read(tmp_path, monkeypatch):
    """Past 4 GB, offsets and sizes move to extra fields. A limit of 0 moves them all there."""
    original, widened = ARCHIVES / "torch-2.14.1.pt2", tmp_path / "zip64.pt2"
    with zipfile.ZipFile(original) as source:
        entries = {name: source.read(name) for name in source.namelist()}
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        with zipfile.ZipFile(widened, "w") as target:
            for name, data in entries.items():
                target.writestr(name, data)
    for archive, out in ((original, "a.onnx"), (widened, "b.onnx")):
        assert run_pt2c("convert", archive, "-o", tmp_path / out).returncode == 0
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
