"""Help, versions, the man page, and completion in the real shells."""

import os
import pty
import re
import select
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
from converters import pt2c_program
from support import run_pt2c


def commands():
    listing = run_pt2c("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def flags_of(command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", run_pt2c(command, "-h").stdout, re.MULTILINE)


def test_each_command_has_examples_that_use_its_own_flags():
    assert {"check", "convert"} <= set(commands())
    for command in commands():
        done = run_pt2c(command, "--help")
        assert (done.returncode, done.stdout) == (0, run_pt2c("help", command).stdout)
        arguments, examples = done.stdout.split("Examples:\n")
        assert f"pt2c {command}" in examples
        assert set(re.findall(r"--[\w-]+", examples)) <= set(flags_of(command))
        assert max(map(len, arguments.splitlines())) <= 80


def test_the_version_names_the_packages_behind_the_tables():
    first, rest = run_pt2c("--version").stdout.split("\n", 1)
    assert re.fullmatch(r"pt2c \d+\.\d+\.\d+", first)
    for package in "torch", "executorch", "onnx", "onnxruntime":
        assert f" {package} {version(package).split('+')[0]}" in rest


def test_the_man_page_renders_without_warnings_and_has_every_flag():
    Path("pt2c.1").write_text(run_pt2c("manual").stdout)
    shown = subprocess.run(["man", "--warnings=w", "-l", "pt2c.1"], capture_output=True, text=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    for command in commands():
        section = shown.stdout.split(f"\n   pt2c {command}")[1].split("\n   pt2c ")[0]
        assert [flag for flag in flags_of(command) if flag not in section] == ["--help"]


# Each shell without its user's settings, and what loads the completions there.
SHELLS = {
    "bash": ("bash --norc", "source <(pt2c completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -uD; source <(pt2c completion zsh)"),
    "zsh-fpath": (
        "zsh -f",
        "pt2c completion zsh >_pt2c; fpath+=($PWD); autoload compinit; compinit -uD",
    ),
    "fish": ("fish --no-config", "pt2c completion fish | source"),
}
# What is typed after `pt2c`, and what the Tab key makes of it.
COMPLETIONS = {
    "conv": "convert",
    "convert --wei": "convert --weights",
    "convert --weights ext": "convert --weights external",
    "check --target onnx --target exe": "check --target onnx --target executorch",
    "check --format=sa": "check --format=sarif",
    "inspect resn": "inspect resnet.pt2",
    "convert resnet.pt2 -o resn": "convert resnet.pt2 -o resnet.pt2",
    "convert --opset resn": "convert --opset resn",
    "completion fi": "completion fish",
}


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 30)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("name", SHELLS)
def test_the_tab_key_completes(name):
    shell, load = SHELLS[name]
    Path("resnet.pt2").touch()
    path = f"{Path(pt2c_program()).parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(Path.cwd()), "TERM": "xterm"}
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    with subprocess.Popen(["setsid", "--ctty", *shell.split()], env=environment, **streams) as run:
        try:
            os.write(terminal, f"{load}; printf '%s:' loaded\n".encode())
            read_until(terminal, "loaded:")
            for typed, completed in COMPLETIONS.items():
                os.write(terminal, f"pt2c {typed}\t".encode())
                # Control-A goes to the start, where `printf` shows the line instead of running it.
                os.write(terminal, b" end\x01printf '%s|' \n")
                assert read_until(terminal, r"pt2c\|(.*)\|end\|")[1].split("|") == completed.split()
        finally:
            run.kill()
            os.close(terminal)
            os.close(other_end)
