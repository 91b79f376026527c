"""Whatever happens to a run, it loses no existing file and leaves no partial one under its name.

strace injects each fault, at every system call of its kind in turn.
"""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from converters import pt2c_program
from support import SAMPLE, convert, run_pt2c, save
from torch import nn

import pt2c

OUTPUTS = [(name, weights) for name in ("a.onnx", "a.pte") for weights in ("embed", "external")]
NEEDING_ROOM = ["fallocate", "pwrite64", "linkat"]
CHANGING_FILES = [*NEEDING_ROOM, "rename", "unlink"]
# A .pte and its .ptd are switched through links in a folder.
SWITCHING = ["mkdir", "link", "symlink"]
FOLDER = Path("output")
TRACE = Path("trace")


def contents(folder=FOLDER):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """Two models that differ only in weights."""
    paths = [tmp_path_factory.mktemp("faults") / "model.pt2" for _ in range(2)]
    for path in paths:
        net = nn.Conv1d(128, 128, 1)
        torch.export.save(torch.export.export(net, (torch.randn(1, 128, 2),)), path)
    return paths


class Replacement:
    """A conversion of the new model, over the files of the old one."""

    def __init__(self, archives, name, weights):
        self.old_archive = archives[0]
        self.archive = Path(shutil.copy(archives[1], "new.pt2"))
        self.name, self.flags = name, ["-o", FOLDER / name, "--weights", weights]
        self.new, self.old = self._files_of(self.archive), self._files_of(self.old_archive)

    def _files_of(self, archive):
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()
        convert(archive, *self.flags[1:])
        return contents()

    def start(self, call, fault, nth):
        """Starts from the old files again."""
        self._files_of(self.old_archive)
        TRACE.write_text("")
        inject = ["-e", f"trace={call}", "-e", f"inject={call}:{fault}:when={nth}"]
        command = [pt2c_program(), "convert", self.archive, *self.flags]
        return subprocess.Popen(
            ["strace", "--follow-forks", "-o", TRACE, *inject, *command],
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
            # A job in a shell's background starts with SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def failed_runs(self, calls, fault):
        """The exit code and messages of a run for each point where the fault can strike."""
        is_pair = "a.ptd" in self.new
        for call in [*calls, *SWITCHING] if is_pair else calls:
            for nth in itertools.count(1):
                process = self.start(call, fault, nth)
                _, messages = process.communicate(timeout=60)
                if process.returncode == 0:
                    assert contents() == self.new
                    assert nth > 1 or call == "unlink", f"{call} was never struck"
                    break
                yield process.returncode, messages

    @contextmanager
    def paused(self, call, nth=1):
        """A run that has just made the call, and goes on after the block."""
        process = self.start(call, "signal=STOP", nth)
        try:
            while "stopped by SIGSTOP" not in TRACE.read_text():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            yield process
        finally:
            # With several threads, each may be stopped in its turn.
            while process.poll() is None:
                os.killpg(process.pid, signal.SIGCONT)
                time.sleep(0.005)


@pytest.fixture(params=OUTPUTS, ids="-".join)
def replacement(request, archives):
    return Replacement(archives, *request.param)


def test_full_disk(replacement):
    for status, messages in replacement.failed_runs(NEEDING_ROOM, "error=ENOSPC"):
        assert status == 2
        assert "No space left on device" in messages
        assert contents() == replacement.old


def test_file_size_limit(replacement):
    done = run_pt2c(
        *("convert", replacement.archive, *replacement.flags),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert done.returncode == 2
    assert "File too large" in done.stderr
    assert contents() == replacement.old


def test_sigint(replacement):
    for status, _ in replacement.failed_runs(CHANGING_FILES, "signal=INT"):
        assert status == -signal.SIGINT
        assert contents() in (replacement.old, replacement.new)


def test_sigkill(replacement):
    """Whole files may be left beside the output, since nothing runs to remove them."""
    old, new = replacement.old, replacement.new
    for status, _ in replacement.failed_runs(CHANGING_FILES, "signal=KILL"):
        assert status == -signal.SIGKILL
        left = contents()
        assert all(each in [*old.values(), *new.values()] for each in left.values())
        assert old.items() <= left.items() or new.items() <= left.items()
        convert(replacement.archive, *replacement.flags[1:])
        assert new.items() <= contents().items()
        assert not any((FOLDER / name).is_symlink() for name in new)


def test_a_rename_that_fails(replacement):
    for nth in range(1, 9):
        process = replacement.start("rename", "error=EIO", nth)
        assert process.wait() in (0, 2)
        if process.returncode:
            assert contents() == replacement.old
        else:
            assert replacement.new.items() <= contents().items()


@pytest.mark.parametrize("call", ["link", "symlink"])
def test_a_pair_on_a_file_system_without_links(archives, call):
    replacement = Replacement(archives, "a.pte", "external")
    assert replacement.start(call, "error=EPERM", "1+").wait() == 0
    assert contents() == replacement.new


@pytest.mark.parametrize("cut", ["half", "last_byte"])
def test_input_cut_short_while_it_is_read(replacement, cut):
    size = replacement.archive.stat().st_size
    with replacement.paused("fallocate") as process:
        os.truncate(replacement.archive, size // 2 if cut == "half" else size - 1)
    assert process.returncode == 2
    assert "cut short" in process.stderr.read()
    assert contents() == replacement.old


def test_input_rewritten_while_it_is_read(replacement):
    with replacement.paused("fallocate") as process:
        shutil.copyfile(replacement.old_archive, replacement.archive)
    assert process.returncode == 2, process.stderr.read()
    assert contents() == replacement.old


@pytest.mark.parametrize("name", ["a.onnx", "a.pte"])
@pytest.mark.parametrize("stage", ["lowering", "writing"])
def test_python_survives_an_archive_that_is_shortened(archives, name, stage):
    archive = Path(shutil.copy(archives[0], "model.pt2"))

    def shorten(progress):
        if progress.stage == stage:
            os.truncate(archive, 4096)

    with pytest.raises(pt2c.Error, match="was cut short while it was read"):
        pt2c.convert(archive, name, progress=shorten)
    assert list(Path().iterdir()) == [archive]


@pytest.mark.parametrize("call", ["fallocate", "linkat", "rename"])
def test_two_runs_to_one_output(replacement, call):
    command = [pt2c_program(), "convert", replacement.old_archive, *replacement.flags]
    with replacement.paused(call) as first:
        second = subprocess.Popen(command)
        # It finishes, unless it has to wait for the first.
        time.sleep(0.2)
    assert (first.returncode, second.wait()) == (0, 0)
    assert contents() in (replacement.old, replacement.new)


def convert_into_closed_pipe(stream, *argv):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([pt2c_program(), "convert", *argv], **{stream: writing})
    os.close(writing)
    assert done.returncode in (0, -signal.SIGPIPE)
    return done.returncode


def test_closed_standard_output(replacement):
    convert_into_closed_pipe("stdout", replacement.archive, *replacement.flags)
    assert contents() == replacement.new


def test_a_warning_to_closed_standard_error():
    archive, out = save(nn.Dropout(), [torch.ones(3)]), FOLDER / "a.onnx"
    FOLDER.mkdir()
    assert "warning[" in run_pt2c("convert", archive, "-o", out).stderr
    new = contents()
    out.write_bytes(b"old")
    status = convert_into_closed_pipe("stderr", archive, "-o", out)
    assert contents() in ([new, {out.name: b"old"}] if status else [new])


def test_full_standard_output():
    with open("/dev/full", "w") as full:
        command = [pt2c_program(), "inspect", SAMPLE]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert "cannot write to standard output" in done.stderr


@pytest.mark.parametrize("alias", ["same_name", "symbolic_link", "hard_link"])
@pytest.mark.parametrize(
    ("archive", "argv"),
    [
        ("a.onnx", ["convert", "-o", "a.onnx"]),
        ("a.pte", ["convert", "-o", "./a.pte"]),
        ("a.ptd", ["convert", "-o", "a.pte", "--weights", "external"]),
        ("a.html", ["report", "-o", "a.html"]),
    ],
)
def test_output_is_the_input(archive, argv, alias):
    shutil.copy(SAMPLE, archive)
    if alias != "same_name":
        (os.symlink if alias == "symbolic_link" else os.link)(archive, "alias.pt2")
    before = contents(Path())
    done = run_pt2c(*argv, archive if alias == "same_name" else "alias.pt2")
    assert done.returncode == 2
    assert "is the input itself" in done.stderr
    assert contents(Path()) == before
