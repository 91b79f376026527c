"""pip's ways to install pt2c, each into a fresh environment outside the checkout.

The builds use the compiler and the flags of the build under test, and the same relative paths, so
that ccache has the library's objects already.
"""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from converters import pt2c_program
from support import ROOT, SAMPLE, convert, output_of


@pytest.fixture(autouse=True)
def _like_the_build_under_test(tmp_path, monkeypatch):
    text = Path(pt2c_program()).with_name("CMakeCache.txt").read_text()
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", text, re.MULTILINE))
    build_type = cache["CMAKE_BUILD_TYPE"]
    flags = [
        "CMAKE_CXX_FLAGS",
        f"CMAKE_CXX_FLAGS_{build_type.upper()}",
        "CMAKE_COMPILE_WARNING_AS_ERROR",
    ]
    (tmp_path / "tmp").mkdir()
    for name, value in {
        "CC": cache["CMAKE_C_COMPILER"],
        "CXX": cache["CMAKE_CXX_COMPILER"],
        "SKBUILD_CMAKE_BUILD_TYPE": build_type,
        "SKBUILD_CMAKE_DEFINE": ";".join(f"{flag}={cache.get(flag, '')}" for flag in flags),
        "SKBUILD_BUILD_DIR": "build/wheel",
        "CMAKE_BUILD_PARALLEL_LEVEL": "1",
        "TMPDIR": tmp_path / "tmp",
        "CCACHE_BASEDIR": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.delenv("PT2C_PYTHON")


@pytest.fixture
def source():
    """A copy of the checkout as it stands, without what git ignores."""
    for name in output_of("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            Path("source", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("source", name))
    return Path("source").absolute()


def install(requirement):
    output_of(sys.executable, "-m", "venv", "fresh")
    fresh = Path("fresh").absolute()
    output_of(fresh / "bin/pip", "install", requirement)
    return fresh


def assert_works(fresh):
    program, python = fresh / "bin/pt2c", fresh / "bin/python"
    installed = {each.name.split("-")[0] for each in fresh.glob("lib/*/*/*.dist-info")}
    assert installed - {"pip", "setuptools"} == {"pt2c"}
    script = "import pt2c, sys; pt2c.convert(*sys.argv[1:])"
    for out in ("out.onnx", "out.pte"):
        expected = convert(SAMPLE, Path(out)).read_bytes()
        output_of(program, "convert", SAMPLE, "-o", "command-" + out)
        output_of(python, "-c", script, SAMPLE, "module-" + out)
        assert Path("command-" + out).read_bytes() == Path("module-" + out).read_bytes() == expected

    # The program finds the Python beside it, which has the package and not the extra.
    done = subprocess.run([program, "verify", SAMPLE, "out.onnx"], capture_output=True, text=True)
    assert (done.returncode, "needs torch" in done.stderr) == (2, True)


def test_a_wheel_that_is_built_from_the_sdist(source):
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)
    (wheel,) = Path("dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as opened:
        names = opened.namelist()
    assert {"pt2c/py.typed", "pt2c/_native.pyi"} <= set(names)
    licences = {Path(name).stem for name in names if ".dist-info/licenses/" in name}
    assert {"LICENSE", "nanobind"} <= licences
    assert_works(install(wheel))


def test_a_git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message", "Test"]):
        output_of("git", *command, cwd=source)
    assert_works(install(f"git+{source.as_uri()}"))


def test_a_missing_library_is_built_from_its_pinned_source(source):
    output_of(
        "cmake", "-S", source, "-B", "build", "-GNinja", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"
    )
    output_of("cmake", "--build", "build", "--target", "pt2c_fmt")
    assert [each.name for each in Path("build").glob("libpt2c_*.a")] == ["libpt2c_fmt.a"]
