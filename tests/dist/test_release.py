"""What `make dist` has written, held to the local build. `make test-dist` runs this."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import catalog
import pytest
import torch
from cache import Entry
from converters import pt2c_program
from support import ROOT, SAMPLE, assert_computes, output_of, save

DIST = ROOT / "dist"
PROGRAMS = {
    "linux-x86_64": [DIST / "pt2c-linux-x86_64"],
    "linux-arm64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", DIST / "pt2c-linux-arm64"],
    "windows-x86_64": ["wine", DIST / "pt2c-windows-x86_64.exe"],
}
WINDOWS = PROGRAMS["windows-x86_64"]
MODELS = ("mobilenet_v3_small", "qwen3_dynamic", "clip")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("PT2C", pt2c_program())
    monkeypatch.setenv("WINEDEBUG", "-all")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.chdir(tmp_path)


def archive_of(name):
    if name.endswith(".pt2"):
        return SAMPLE.with_name(name)
    assert not catalog.prepare(entry := Entry("models", name))
    return entry.archive


@pytest.mark.parametrize("name", [*sorted(each.name for each in SAMPLE.parent.glob("*.pt2")), *MODELS])
@pytest.mark.parametrize("platform", PROGRAMS)
def test_every_platform_writes_the_same_bytes(platform, name):
    for suffix in (".onnx", ".pte", ".tflite"):
        for flags in ([], ["--quantize", "int4"]):
            written = []
            for program in ([pt2c_program()], PROGRAMS[platform]):
                output_of(*program, "convert", archive_of(name), "-o", "out" + suffix, *flags)
                written.append(Path("out" + suffix).read_bytes())
            is_same = written[0] == written[1]
            assert is_same, (suffix, flags)


@pytest.mark.parametrize("platform", ["linux-x86_64", "windows-x86_64"])
def test_packed_codes_are_read_as_this_processor_packs_them(platform):
    codes, groups = torch.randint(16, (160, 64), dtype=torch.int32), torch.randn(2, 160, 2)
    packed, x = torch._convert_weight_to_int4pack_for_cpu(codes, 1), torch.randn(3, 64)

    def product(x):
        return torch._weight_int4pack_mm_for_cpu(x, packed, 32, groups)

    output_of(*PROGRAMS[platform], "convert", save(product, (x,)), "-o", "out.onnx")
    assert_computes(Path("out.onnx"), product, (x,))


@pytest.mark.parametrize("folder", ["my models/模型 ß", "/".join(["длинное имя" * 4] * 7)])
def test_windows_takes_any_path(folder):
    Path(folder).mkdir(parents=True)
    archive = shutil.copy(SAMPLE, Path(folder, "модель 1.pt2"))
    for name in ("出力.onnx", "出力.pte"):
        for _ in range(2):
            said = output_of(*WINDOWS, "convert", archive, "-o", Path(folder, name), "--weights", "external")
        assert name in said
    assert sorted(os.listdir(folder)) == ["модель 1.pt2", "出力.onnx", "出力.ptd", "出力.pte"]


def test_windows_prints_what_linux_prints():
    said = [subprocess.check_output([*each, "inspect", SAMPLE, "--graph"]) for each in (WINDOWS, [pt2c_program()])]
    assert said[0] == said[1]


def test_a_failed_run_on_windows_leaves_the_old_output():
    damaged = bytearray(archive_of(MODELS[0]).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("damaged.pt2").write_bytes(damaged)
    Path("out.onnx").write_text("old")
    done = subprocess.run([*WINDOWS, "convert", "damaged.pt2", "-o", "out.onnx"], capture_output=True, text=True)
    assert (done.returncode, "checksum" in done.stderr) == (2, True), done.stderr
    assert Path("out.onnx").read_text() == "old"
    assert sorted(os.listdir()) == ["damaged.pt2", "out.onnx"]


def test_the_program_for_macos_is_one():
    assert "Mach-O 64-bit arm64 executable" in output_of("file", DIST / "pt2c-macos-arm64")


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_wheels_are_small_and_need_only_an_old_c_library(processor):
    wheels = sorted(DIST.glob(f"*_{processor}.whl"))
    assert [each.name.split("-")[3] for each in wheels] == ["cp310", "cp311", "abi3"]
    for wheel in wheels:
        assert wheel.stat().st_size < 10e6
        report = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", wheel).split())
        assert int(re.findall(r'consistent with[^"]*"manylinux_2_(\d+)', report)[0]) <= 17
    output_of(sys.executable, "-m", "abi3audit", "--strict", wheels[-1])


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.13"])
def test_a_wheel_converts_in_a_clean_environment(version, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    from make_dist import find_python

    output_of(find_python(version), "-m", "venv", "fresh")
    output_of("fresh/bin/pip", "install", "--no-index", "--find-links", DIST, "pt2c", env={})
    output_of("fresh/bin/pt2c", "convert", SAMPLE, "-o", "command.onnx", env={})
    script = """import pt2c, sys
pt2c.convert(sys.argv[1], "module.onnx")
try:
    pt2c.inspect("module.onnx")
except pt2c.Error:
    print("refused")"""
    assert output_of("fresh/bin/python", "-c", script, SAMPLE, env={}) == "refused\n"
    assert Path("module.onnx").read_bytes() == Path("command.onnx").read_bytes()
    for binary in ("fresh/bin/pt2c", *Path().glob("fresh/lib/*/*/pt2c/_native*.so")):
        needed = set(re.findall(r"lib(\S+?)\.so\S* =>", output_of("ldd", binary)))
        assert needed <= {"c", "m", "dl", "pthread", "rt", "util", "resolv"}
