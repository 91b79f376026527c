"""Finds the examples in a Markdown page, and runs them in order, as a reader would.

A comment on the line before a block changes that; docs/testing.md lists the marks.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml
from converters import pt2c_program
from support import ROOT, SAMPLE

BLOCK = re.compile(
    r"^(?: *<!-- example: (?P<mark>.+?) -->\n)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<text>(?s:.*?))^(?P=indent)```$",
    re.MULTILINE,
)
PAGE_MARK = re.compile(r"^<!-- examples: (.+?) -->$", re.MULTILINE)
NOT_RUN = {"fragment", "network", "system", "suite"}
OUTPUT_LANGUAGES = {"", "text", "json"}


@dataclass
class Example:
    page: Path
    line: int
    language: str
    mark: str
    text: str


class ExampleFailed(Exception):
    pass


def examples_in(page: Path) -> list[Example]:
    """Those that are to be run."""
    source = page.read_text()
    page_mark = "".join(PAGE_MARK.findall(source))
    blocks = [
        Example(
            page,
            source.count("\n", 0, found.start("text")) + 1,
            found["language"],
            found["mark"] or page_mark,
            textwrap.dedent(found["text"]),
        )
        for found in BLOCK.finditer(source)
    ]
    if 2 * len(blocks) != len(re.findall(r"^ *```", source, re.MULTILINE)):
        raise ExampleFailed(f"{page} has a fence that starts or ends no block")
    return [
        block
        for block in blocks
        if block.mark not in NOT_RUN and (block.mark or block.language not in OUTPUT_LANGUAGES)
    ]


def _enter_checkout() -> None:
    """Makes the current folder look like a checkout after `make test`, with a model.pt2 in it."""
    build = Path(pt2c_program()).parent
    Path("build").mkdir()
    Path("build/release").symlink_to(build)
    Path(".venv").symlink_to(sys.prefix)
    Path("tests").symlink_to(ROOT / "tests")
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(SAMPLE, "model.pt2")
    Path("home").mkdir()
    os.environ["HOME"] = str(Path("home").absolute())
    os.environ["PATH"] = f"{build}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["git", "init", "--quiet"], check=True)


def _call(*command: object) -> None:
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise ExampleFailed(f"exit {done.returncode}:\n{done.stdout[-3000:]}")


def _run_shell(example: Example) -> None:
    if example.mark == "refused":
        script = f"trap '[ $? = 1 ] && refused=1 || exit 2' ERR\n{example.text}test $refused"
    else:
        script = f"set -eu\n{example.text}"
    _call("bash", "-o", "pipefail", "-c", script)


def _run_cpp(text: str) -> None:
    """A block without `main` is that function's body."""
    headers = ["iostream", *(f"pt2c/{path.name}" for path in (ROOT / "include/pt2c").iterdir())]
    if "int main(" not in text:
        text = "".join(f"#include <{name}>\n" for name in headers) + f"int main() {{\n{text}}}\n"
    Path("example.cpp").write_text(text)
    libraries = ["build/release/libpt2c.a", "-lsimdjson", "-lfmt", "-ldeflate", "-lz", "-pthread"]
    _call("c++", "-std=c++20", "-I", ROOT / "include", "example.cpp", *libraries, "-o", "example")
    _call("./example")


def _run_workflow(text: str) -> None:
    """Lints a GitHub workflow, and runs those of its steps that are one call of pt2c."""
    Path("workflow.yml").write_text(text)
    _call("check-jsonschema", "--builtin-schema", "vendor.github-workflows", "workflow.yml")
    for job in yaml.safe_load(text)["jobs"].values():
        for command in (step.get("run", "") for step in job["steps"]):
            if command.startswith("pt2c "):
                _call("bash", "-ec", command)


def _run(example: Example, names: dict[str, object]) -> None:
    match example.language, example.mark.split():
        case _, ["file", name]:
            Path(name).write_text(example.text)
        case "sh", [] | ["refused"]:
            _run_shell(example)
        case "python", []:
            exec(compile("\n" * (example.line - 1) + example.text, example.page, "exec"), names)
        case "cpp", []:
            _run_cpp(example.text)
        case "yaml", []:
            _run_workflow(example.text)
        case _:
            raise ExampleFailed(f"cannot run `{example.language}` with the mark `{example.mark}`")


def run_page(page: Path, folder: Path) -> str:
    """Says which example failed and why, or nothing. It takes over the calling process."""
    os.chdir(folder)
    _enter_checkout()
    names: dict[str, object] = {"__name__": "__main__"}
    for example in examples_in(page):
        try:
            _run(example, names)
        except Exception as error:
            return f"{page.name}:{example.line}: {type(error).__name__}: {error}"
    return ""
