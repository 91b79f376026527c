"""Archives as people really have them give the clean result, or a message that names the cause."""

import gzip
import io
import os
import re
import resource
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
import torch
from editing import ARCHIVES, GRAPH, LAYOUTS, PICKLE, STATE_DICT, WEIGHTS_CONFIG, Archive
from support import SAMPLE, assert_computes, convert, run_pt2c, save
from torch import nn
from torch.export.pt2_archive._package import package_pt2
from torch.testing._internal.two_tensor import TwoTensor


def converted(archive, suffix=".onnx", *flags):
    return convert(archive, Path("out").with_suffix(suffix), *flags).read_bytes()


def assert_unreadable(archive, cause, *flags):
    done = run_pt2c("convert", archive, "-o", "out.onnx", *flags)
    assert done.returncode == 2, done.stderr
    assert cause in done.stderr
    assert not Path("out.onnx").exists()


def unpacked(original):
    with zipfile.ZipFile(original) as source:
        source.extractall("unpacked")
    return Path("unpacked")


def rezipped(original, rename=lambda name: name, extra=lambda name: {}):
    archive = Archive(original.read_bytes())
    entries = {}
    for name, contents in reversed(archive.entries.items()):
        entries |= {rename(name): contents} | extra(name)
    archive.entries = entries
    return archive.save(method=zipfile.ZIP_DEFLATED)


def added_by_macos(name):
    folder, _, file = f"outer/{name}".rpartition("/")
    return {f"{folder}/": b"", f"__MACOSX/{folder}/._{file}": b"\0\5", f"{folder}/.DS_Store": b""}


def with_extra_files(original):
    path = Path(shutil.copy(original, "extra.pt2"))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("extra/notes.json", "not JSON", zipfile.ZIP_BZIP2)
        archive.comment = b"a comment follows the directory"
    return path


def read_only(original):
    path = Path(shutil.copy(original, "read_only.pt2"))
    path.chmod(0o400)
    return path


def linked(target):
    Path("link.pt2").symlink_to(target)
    return Path("link.pt2")


def with_newer_minor_schema(original):
    archive = Archive(original.read_bytes())
    with archive.json() as program:
        program["schema_version"]["minor"] = 999
        for part in (program, *program["graph_module"]["graph"]["nodes"]):
            part["field_of_the_future"] = [1]
    return archive.save()


VARIANTS = {
    "renamed": lambda original: shutil.copy(original, "mon modèle 模型.bin"),
    "deflated_and_reordered": rezipped,
    "zipped_on_macos": lambda original: rezipped(original, "outer/{}".format, added_by_macos),
    "zipped_on_windows": lambda original: rezipped(original, lambda n: n.replace("/", "\\")),
    "non_ascii_root": lambda original: rezipped(original, "mon modèle 模型/{}".format),
    "extra_files": with_extra_files,
    "unpacked": unpacked,
    "unpacked_root": lambda original: f"{next(unpacked(original).glob('torch-*'), 'unpacked')}/",
    "read_only": read_only,
    "link": linked,
    "link_to_folder": lambda original: linked(unpacked(original)),
    "newer_minor_schema": with_newer_minor_schema,
}


@pytest.mark.parametrize("version", LAYOUTS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_gives_the_same_bytes(variant, version):
    original = ARCHIVES / f"torch-{version}.pt2"
    changed = VARIANTS[variant](original)
    for suffix in (".onnx", ".pte"):
        assert converted(changed, suffix) == converted(original, suffix)


@pytest.mark.parametrize("version", LAYOUTS)
def test_from_a_pipe(version):
    original = ARCHIVES / f"torch-{version}.pt2"
    with subprocess.Popen(["cat", original], stdout=subprocess.PIPE) as cat:
        done = run_pt2c("convert", "/dev/stdin", "-o", "piped.onnx", stdin=cat.stdout)
    assert done.returncode == 0, done.stderr
    assert Path("piped.onnx").read_bytes() == converted(original)


def test_a_folder_has_nothing_to_link_to():
    assert_unreadable(unpacked(SAMPLE), "plain file", "--weights", "link")


def test_a_folder_lends_no_file_outside_it():
    (weight,) = unpacked(SAMPLE).rglob("weight_0")
    weight.symlink_to(weight.rename("private").absolute())
    assert_unreadable("unpacked", "leads out of the archive's folder")


def test_a_folder_that_lacks_a_weight():
    (weight,) = unpacked(SAMPLE).rglob("weight_0")
    weight.unlink()
    os.mkfifo(weight)  # Opening it would hang.
    assert_unreadable("unpacked", "lacks the entry torch-2.14.1/data/weights/weight_0")


def test_a_folder_with_two_archives():
    unpacked(SAMPLE)
    assert_unreadable(unpacked(ARCHIVES / "torch-2.8.0.pt2"), "several archives")


def test_a_folder_with_more_weights_than_open_files():
    net, args = nn.Sequential(*(nn.Linear(2, 2) for _ in range(20))), (torch.randn(2),)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = run_pt2c(
        *("convert", unpacked(save(net, args)), "-o", "out.onnx"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, most)),
    )
    assert done.returncode == 0, done.stderr
    assert_computes(Path("out.onnx"), net, args)


@pytest.mark.parametrize("suffix", [".onnx", ".pte"])
def test_non_ascii_module_names(suffix):
    net, args = nn.Sequential(), (torch.randn(3),)
    net.add_module("première couche", nn.Linear(3, 3))
    net.add_module("输出", nn.Linear(3, 2))
    assert_computes(convert(save(net, args), Path(f"mon modèle{suffix}")), net, args)


def test_several_programs():
    nets, args = {"encoder": nn.Linear(3, 2), "decoder": nn.Linear(3, 4)}, (torch.randn(3),)
    programs = {name: torch.export.export(net, args) for name, net in nets.items()}
    package_pt2("both.pt2", exported_programs=programs)
    assert_unreadable("both.pt2", "--program, among: decoder, encoder")
    assert_unreadable("both.pt2", "no one program called other", "--program", "other")
    for name, net in nets.items():
        assert_computes(convert(Path("both.pt2"), Path("one.onnx"), "--program", name), net, args)


def write_aoti_package(path):
    archive = Archive.sample()
    archive.entries = {
        "model/archive_format": b"pt2",
        "model/data/aotinductor/model/kernel.wrapper.so": b"\x7fELF",
    }
    archive.save(path)


def write_tar(path):
    with tarfile.open(path, "w") as tar:
        tar.add(SAMPLE, "model.pt2")


def write_outer_zip(path):
    with zipfile.ZipFile(path, "w") as outer:
        outer.write(SAMPLE, "model.pt2")


NO_ARCHIVES = {
    "Git LFS pointer": lambda path: path.write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 20228\n"
    ),
    "HTML": lambda path: path.write_text("\n<!DOCTYPE html><title>404 Not Found</title>"),
    "AOTInductor": write_aoti_package,
    "tar": write_tar,
    "gzip": lambda path: path.write_bytes(gzip.compress(SAMPLE.read_bytes())),
    "has one inside: model.pt2": write_outer_zip,
}


@pytest.mark.parametrize("cause", NO_ARCHIVES)
def test_what_came_instead_is_named(cause):
    NO_ARCHIVES[cause](Path("input.pt2"))
    assert_unreadable("input.pt2", cause)


@pytest.mark.parametrize("version", LAYOUTS)
def test_a_newer_major_schema_is_refused_by_number(version):
    archive = Archive.sample(version)
    with archive.json() as program:
        program["schema_version"] = {"major": 9, "minor": 1}
    # It may keep its weights in any way.
    archive.entries = {n: e for n, e in archive.entries.items() if not n.endswith((".pt", "_0"))}
    assert_unreadable(archive.save(), "export schema 9.1")


def test_weights_on_the_meta_device():
    net = nn.Linear(2, 2, device="meta")
    assert_unreadable(save(net, [torch.ones(2, device="meta")]), "meta or fake tensor")


def subclass_weight():
    return TwoTensor(torch.ones(2, 2), torch.ones(2, 2))


def test_tensor_subclass():
    net = nn.Linear(2, 2)
    net.weight = nn.Parameter(subclass_weight())
    assert_unreadable(save(net, [torch.ones(2)]), "weight is a tensor subclass")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.Parameter(torch.ones(2, device="meta")), "meta or fake tensor"),
        (subclass_weight, "tensor subclass"),
    ],
    ids=["meta", "subclass"],
)
def test_pickled_weights_that_are_not_plain(make, cause):
    archive = Archive.sample("2.8.0")
    torch.save(torch.load(io.BytesIO(archive[STATE_DICT])) | {"conv.bias": make()}, "state.pt")
    archive[STATE_DICT] = Path("state.pt").read_bytes()
    assert_unreadable(archive.save(), cause)


@pytest.mark.parametrize("version", ["2.6.0", "2.8.0"])
def test_pickled_weights_with_python_attributes(version):
    archive = Archive.sample(version)
    state = torch.load(io.BytesIO(archive[STATE_DICT]))
    torch.save({name: nn.Buffer(weight.detach()) for name, weight in state.items()}, "state.pt")
    archive[STATE_DICT] = Path("state.pt").read_bytes()
    assert b"_rebuild_from_type_v2" in archive[STATE_DICT]
    assert converted(archive.save()) == converted(ARCHIVES / f"torch-{version}.pt2")


def moved_to_gpu(archive, *endings):
    """A GPU leaves nothing in an archive but its name."""
    for ending in endings:
        on_cpu, on_gpu = rb'{"type": "cpu"[^}]*}', b'{"type": "cuda", "index": 0}'
        archive[ending], count = re.subn(on_cpu, on_gpu, archive[ending])
        assert count > 0
    return archive


@pytest.mark.parametrize("version", ["2.6.0", "2.8.0"])
def test_pickled_weights_from_a_gpu(version):
    archive = moved_to_gpu(Archive.sample(version), GRAPH)
    with archive.state_dict() as nested:
        assert b"X\3\0\0\0cpu" in nested[PICKLE]
        nested[PICKLE] = nested[PICKLE].replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0")
    assert converted(archive.save()) == converted(ARCHIVES / f"torch-{version}.pt2")


class NamesItsDevice(nn.Linear):
    def forward(self, x):
        return super().forward(x.to(self.weight.device)) + torch.arange(2, device=x.device)


@pytest.mark.parametrize("suffix", [".onnx", ".pte"])
def test_a_model_from_a_gpu(suffix):
    net, args = NamesItsDevice(3, 2), (torch.randn(3),)
    archive = moved_to_gpu(Archive(save(net, args).read_bytes()), GRAPH, WEIGHTS_CONFIG)
    assert_computes(convert(archive.save(), Path(f"out{suffix}")), net, args)
