"""The Debian packages, unpacked outside the checkout, and the example that links the library."""

import gzip
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from converters import pt2c_program
from support import ROOT, SAMPLE, assert_computes, convert, output_of, run_pt2c, save

EXAMPLE = ROOT / "examples/custom_rule"


def dependencies(package):
    field = output_of("dpkg-deb", "--field", package, "Depends")
    return {each.split()[0] for each in field.split(",")}


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this is not Debian")
def test_the_packages_and_the_example_convert_to_the_same_bytes():
    output_of("cpack", "--config", Path(pt2c_program()).with_name("CPackConfig.cmake"))
    (program,), (library,) = Path().glob("pt2c_*.deb"), Path().glob("libpt2c-dev_*.deb")
    output_of("dpkg-deb", "--extract", program, "root")
    usr = Path("root/usr").absolute()
    assert {str(path.relative_to(usr)) for path in usr.rglob("*") if path.is_file()} == {
        "bin/pt2c",
        "share/bash-completion/completions/pt2c",
        "share/doc/pt2c/copyright",
        "share/fish/vendor_completions.d/pt2c.fish",
        "share/man/man1/pt2c.1.gz",
        "share/zsh/vendor-completions/_pt2c",
    }
    manual = gzip.decompress((usr / "share/man/man1/pt2c.1.gz").read_bytes())
    assert manual.decode() == run_pt2c("manual").stdout
    needed = {name.rstrip("0123456789") for name in dependencies(program)}
    assert {"libc", "libdeflate", "libfmt", "libsimdjson", "libstdc++"} <= needed
    assert {"libdeflate-dev", "libfmt-dev", "libsimdjson-dev"} <= dependencies(library)
    for name in "packaged.onnx", "packaged.pte":
        output_of(usr / "bin/pt2c", "convert", SAMPLE, "-o", name, env={})
        built = convert(SAMPLE, Path(name).with_stem("built"))
        assert Path(name).read_bytes() == built.read_bytes()

    output_of("dpkg-deb", "--extract", library, "root")
    shutil.copytree(EXAMPLE, "example")
    output_of("cmake", "-S", "example", "-B", "build", f"-DCMAKE_PREFIX_PATH={usr}")
    output_of("cmake", "--build", "build")
    output_of("build/custom_rule", SAMPLE, "linked.onnx")
    assert Path("linked.onnx").read_bytes() == Path("built.onnx").read_bytes()

    model, x = runpy.run_path("example/export.py")["Capped"](), torch.randn(2, 4)
    archive = save(model, (x,))
    assert run_pt2c("convert", archive, "-o", "capped.onnx").returncode == 1
    output_of("build/custom_rule", archive, "capped.onnx")
    assert_computes(Path("capped.onnx"), model, (x,))
