"""Builds a release into dist/: a program for each platform, and the wheels for this system's.

One compiler, Zig's, serves every platform. A wheel needs that version of Python to build it.
"""

import argparse
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
# The last one's wheel serves all later versions too.
PYTHONS = ("3.10", "3.11", "3.12")


@dataclass(frozen=True)
class Platform:
    system: str
    zig_target: str
    wheel_tag: str
    emulator: str = ""


PLATFORMS = {
    "linux-x86_64": Platform("Linux", "x86_64-linux-gnu.2.17", "manylinux_2_17_x86_64"),
    "linux-arm64": Platform(
        "Linux",
        "aarch64-linux-gnu.2.17",
        "manylinux_2_17_aarch64",
        "qemu-aarch64;-L;/usr/aarch64-linux-gnu",
    ),
    "windows-x86_64": Platform("Windows", "x86_64-windows-gnu", "win_amd64", "wine"),
    "macos-arm64": Platform("Darwin", "aarch64-macos.11.0", "macosx_11_0_arm64"),
}


def run(*command: object, **variables: str) -> None:
    subprocess.run(list(map(str, command)), check=True, cwd=ROOT, env=os.environ | variables)


def folder_of_package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"this needs {name}: pip install {name}")
    return Path(spec.origin).parent


def settings(target: Platform) -> list[str]:
    zig = shutil.which("zig", path=folder_of_package("ziglang"))
    return [
        f"-DCMAKE_TOOLCHAIN_FILE={ROOT / 'cmake/Zig.cmake'}",
        f"-DZIG={Path(str(zig)).as_posix()}",
        f"-DZIG_TARGET={target.zig_target}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG",
        "-DPT2C_PRECOMPILE_HEADERS=ON",
        "-DPT2C_SYSTEM_LIBRARIES=OFF",
        f"-DPT2C_USE_MIMALLOC={target.system != 'Darwin'}",  # It needs a header that Zig lacks.
    ]


def find_python(version: str) -> str:
    folders = [os.environ["PATH"], *map(str, Path.home().glob(".pyenv/versions/*/bin"))]
    command = [sys.executable, "-m", "uv", "python", "find", "--no-project", "--system", version]
    environment = os.environ | {"PATH": os.pathsep.join(folders)}
    found = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=Path.home()
    )
    if found.returncode:
        sys.exit(f"the wheels need Python {version}: `uv python install {version}`, or --no-wheels")
    return found.stdout.strip()


def build_wheel(target: Platform, folder: Path, version: str) -> None:
    """In the program's own folder, so that only the module is compiled again."""
    # An isolated build would move the back end, which then clears that folder.
    back_end = ROOT / "build/dist/back-end"
    if not back_end.exists():
        uv = sys.executable, "-m", "uv", "pip", "install", "--python", find_python(PYTHONS[0])
        run(
            *uv,
            "--target",
            back_end,
            "--constraint",
            "requirements.txt",
            "scikit-build-core",
            "nanobind",
        )
    python = "cp" + version.replace(".", "")
    abi = "abi3" if version == PYTHONS[-1] else python
    options = {
        "build-dir": str(folder),
        "cmake.args": ["-GNinja", *settings(target)],
        "install.strip": "false",
        "wheel.tags": f"{python}-{abi}-{target.wheel_tag}",
    }
    script = f"from scikit_build_core.build import build_wheel; build_wheel('dist', {options})"
    run(find_python(version), "-c", script, PYTHONPATH=str(back_end))


def build(name: str, with_tests: bool, with_wheels: bool) -> None:
    target, folder = PLATFORMS[name], ROOT / "build/dist" / name
    if with_wheels and target.system == platform.system():
        for version in PYTHONS:
            build_wheel(target, folder, version)
    options = ["-USKBUILD*", "-DPT2C_BUILD_PYTHON=OFF", f"-DPT2C_BUILD_TESTS={with_tests}"]
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        options.append(f"-DCMAKE_CROSSCOMPILING_EMULATOR={target.emulator}")
    run("cmake", "-S", ".", "-B", folder, "-GNinja", *settings(target), *options)
    run("cmake", "--build", folder, "--parallel", os.cpu_count())
    suffix = ".exe" if target.system == "Windows" else ""
    (ROOT / "dist").mkdir(exist_ok=True)
    shutil.copy(folder / f"pt2c{suffix}", ROOT / f"dist/pt2c-{name}{suffix}")
    if with_tests:
        run("ctest", "--test-dir", folder, "--output-on-failure", "--parallel", os.cpu_count())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", help=f"of {', '.join(PLATFORMS)} (all)")
    parser.add_argument(
        "--test", action="store_true", help="run ctest, under QEMU or Wine if need be"
    )
    parser.add_argument("--no-wheels", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.platforms) - PLATFORMS.keys():
        parser.error(f"no platform {', '.join(sorted(unknown))}")
    for name in options.platforms or PLATFORMS:
        can_run = PLATFORMS[name].system != "Darwin" or platform.system() == "Darwin"
        build(name, options.test and can_run, not options.no_wheels)


if __name__ == "__main__":
    main()
