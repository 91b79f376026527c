"""What each fuzzer starts from: the sample archives, the file tests, and whatever the conformance
suites have exported on this machine."""

import json
import re
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

import cache
from converters import pt2c_program
from editing import ARCHIVES, GRAPH, LAYOUTS, PICKLE, STATE_DICT, Archive

FILE_TESTS = Path(__file__).parents[1] / "ir"


def _samples() -> list[Archive]:
    return [Archive(path.read_bytes()) for path in sorted(ARCHIVES.glob("*.pt2"))]


def _exported(*suites: str) -> list[Path]:
    return [path for suite in suites for path in sorted(cache.folder(suite).glob("*.pt2"))]


def _file_tests() -> list[bytes]:
    paths = sorted(FILE_TESTS.rglob("*.ir"))
    return [re.sub(rb"(?m)^#.*\n", b"", path.read_bytes()).strip() for path in paths]


def _without_checksums(contents: bytes) -> bytes:
    """pt2c skips a checksum of 0, so mutations reach the entries' readers."""
    return re.sub(rb"(?s)(PK\x01\x02.{12}).{4}", lambda found: found[1] + bytes(4), contents)


def zips() -> Iterator[bytes]:
    for version in LAYOUTS:
        yield _without_checksums((ARCHIVES / f"torch-{version}.pt2").read_bytes())
        archive = Archive.sample(version)
        archive[GRAPH] = b"{}"
        yield _without_checksums(archive.zipped())
        yield archive.zipped(zipfile.ZIP_DEFLATED)


def pickles() -> Iterator[bytes]:
    for version in LAYOUTS[:2]:
        yield Archive(Archive.sample(version)[STATE_DICT])[PICKLE]


def graphs() -> Iterator[bytes]:
    yield from (text for text in _file_tests() if text.startswith(b"{"))
    for archive in _samples() + [Archive(path.read_bytes()) for path in _exported("cases")]:
        yield json.dumps(json.loads(archive[GRAPH]), separators=(",", ":")).encode()


def size_expressions() -> Iterator[bytes]:
    for text in graphs():
        yield from re.findall(rb'"expr_str":"([^"]*)"', text)
    unit_test = (FILE_TESTS.parent / "unit/sympy_test.cpp").read_bytes()
    yield from re.findall(rb'parse_sympy\("([^"]*)"', unit_test)


def _printed(archive: Path) -> bytes:
    printed = subprocess.run([pt2c_program(), "inspect", archive, "--graph"], capture_output=True)
    _summary, _, graph = printed.stdout.partition(b"\n\n")
    return re.sub(rb' at ".*', b"", graph)


def ir_texts() -> Iterator[bytes]:
    yield from (text for text in _file_tests() if not text.startswith(b"{"))
    yield from map(_printed, [*ARCHIVES.glob("*.pt2"), *_exported("cases", "quantized")])


def programs() -> Iterator[bytes]:
    """Adds a program for each operator that the OpInfo suite calls."""
    yield from ir_texts()
    yield from (text for text in _file_tests() if text.startswith(b"{"))
    yield Archive.sample()[GRAPH]
    seen: set[bytes] = set()
    for path in (path for path in _exported("opinfo") if "-float32-" in path.name):
        with zipfile.ZipFile(path) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith(GRAPH))
            targets = set(re.findall(rb'"target": "([^"]*)"', archive.read(name)))
        if not targets <= seen:
            seen |= targets
            yield _printed(path)


SEEDS = {
    "zip": zips,
    "pickle": pickles,
    "json": graphs,
    "size_expression": size_expressions,
    "ir_text": ir_texts,
    "convert": programs,
}
