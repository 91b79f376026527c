"""Archives as each version of PyTorch saves them, and as users pass them on."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from editing import ARCHIVES, LAYOUTS, Archive
from support import SAMPLE, convert, run

VERSIONS = ["2.6.0", "2.7.1", "2.8.0", "2.9.1", "2.10.0", "2.14.1"]


def assert_computes_expected(archive):
    image = np.cos(np.arange(324, dtype=np.float32)).reshape(3, 3, 6, 6)
    expected = json.loads((ARCHIVES / "expected.json").read_text())["output"]
    (got,) = run(convert(archive, Path("model.onnx")), image)
    np.testing.assert_allclose(got, np.float32(expected), atol=1e-5, rtol=0, strict=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_version(version):
    assert_computes_expected(ARCHIVES / f"torch-{version}.pt2")


@pytest.mark.parametrize("version", LAYOUTS)
def test_unpacked_and_zipped_again(version):
    assert_computes_expected(Archive.sample(version).save(method=zipfile.ZIP_DEFLATED))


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


def test_zip64_fields_are_read(monkeypatch):
    """Past 4 GB, offsets and sizes move to extra fields. A limit of 0 moves them all there."""
    archive = Archive(SAMPLE.read_bytes())
    plain = archive.zipped()
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    widened = archive.save()
    assert widened.stat().st_size > len(plain)
    expected = convert(SAMPLE, Path("a.onnx")).read_bytes()
    assert convert(widened, Path("b.onnx")).read_bytes() == expected
