"""`pt2c verify` runs none of an archive's code. The code here would only make a folder."""

import collections
import contextlib
import io
import json
import os
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from editing import LAYOUTS, STATE_DICT, Archive, node
from support import convert, run_pt2c
from torch import nn, randn
from torch.export import Dim

import pt2c

MARKER = Path("ran")
# It has no quote, so that it can stand anywhere.
CODE = f"torch.os.mkdir(bytes({list(bytes(MARKER))}))"
SAMPLES = ("/sample_inputs/model.pt", "serialized_example_inputs.pt")
CONSTANTS = ("/constants/model.pt", "serialized_constants.pt")


class MakesMarker:
    def __reduce__(self):
        return os.mkdir, (str(MARKER),)


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(randn(3))

    def forward(self, x, mode, *, more):
        return x * self.gain + more["y"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """An archive's bytes, and the model made from it."""
    file, out = io.BytesIO(), tmp_path_factory.mktemp("clean") / "net.onnx"
    shapes = {"x": {0: Dim.DYNAMIC}, "mode": None, "more": {"y": None}}
    args, kwargs = (randn(2, 3), "fast"), {"more": {"y": randn(3)}}
    torch.export.save(torch.export.export(Net(), args, kwargs, dynamic_shapes=shapes), file)
    pt2c.convert(file.getvalue(), out)
    return file.getvalue(), out


def in_samples(archive):
    archive[SAMPLES] = saved(((randn(2, 3), MakesMarker()), {}))


def in_samples_of_the_old_format(archive):
    archive[SAMPLES] = saved((MakesMarker(),), _use_new_zipfile_serialization=False)


def in_a_key_of_the_samples(archive):
    archive[SAMPLES] = saved(((randn(2, 3), "fast"), {"more": {f'"+str({CODE})+"': randn(3)}}))
    with archive.json() as program:
        program["guards_code"] = []


def as_constant(file, contents, use_pickle):
    def edit(archive):
        with archive.json("model_constants_config.json") as config:
            config["config"]["c"] = {
                "path_name": file,
                "is_param": False,
                "use_pickle": use_pickle,
                "tensor_meta": None,
            }
        folder = archive.name("model_constants_config.json").rpartition("/")[0]
        archive.entries[f"{folder}/{file}"] = contents

    return edit


def as_guard(text):
    def edit(archive):
        with archive.json() as program:
            program["guards_code"].append(text)

    return edit


def as_expression(text):
    def edit(archive):
        with archive.json() as program:
            strides = program["graph_module"]["graph"]["tensor_values"]["mul"]["strides"]
            strides[0] = {"as_expr": {"expr_str": text, "hint": None}}

    return edit


def replacing(old, new):
    def edit(archive):
        for name in archive.entries:
            if name.endswith(".json"):
                quoted = (json.dumps(each).encode() for each in (old, new))
                archive.entries[name] = archive.entries[name].replace(*quoted)

    return edit


def in_a_parameter_name(archive):
    with archive.json() as program:
        signature = program["graph_module"]["module_call_graph"][0]["signature"]
        signature["forward_arg_names"][-1] = f"more={CODE}"


def as_import(archive):
    Path("planted.py").write_text(f"import torch; {CODE}")
    context = json.dumps({"__enum__": True, "fqn": "planted:Kind", "name": "A"})
    with archive.json() as program:
        signature = program["graph_module"]["module_call_graph"][0]["signature"]
        signature["out_spec"] = json.dumps(
            [1, {"type": "builtins.tuple", "context": context, "children_spec": []}]
        )


def as_node(target, arguments):
    def edit(archive):
        with archive.json() as program:
            graph = program["graph_module"]["graph"]
            graph["nodes"].append(node(target, "extra", arguments))
            graph["tensor_values"]["extra"] = graph["tensor_values"]["p_gain"]

    return edit


NAME = {"as_string": str(MARKER)}
IMPORTING = CODE.replace("torch", "__import__('torch')", 1)
# The edit, and the part of the archive that the refusal names.
HOLDING_CODE = {
    "samples": (in_samples, "sample inputs"),
    "old_format": (in_samples_of_the_old_format, "sample inputs"),
    "sample_key": (in_a_key_of_the_samples, "sample inputs"),
    "tensor": (as_constant("tensor_0", saved(MakesMarker()), True), "constants"),
    "opaque": (as_constant("opaque_obj_0", pickle.dumps(MakesMarker()), True), "constants"),
    "guard": (as_guard(f"{CODE} is None"), "guards"),
    "guard_message": (as_guard(f"""'"+str({CODE})+"' == 0"""), "guards"),
    "expression": (as_expression(f"FloorToInt({IMPORTING})"), "size expressions"),
    "expression_text": (as_expression(f"FloorToInt(Max({IMPORTING!r}, 1))"), "size expressions"),
    "string_input": (replacing("fast", f"fast' or '' and 0, {CODE} or '"), "graph"),
    "weight_name": (replacing("gain", f'a"+str({CODE})+"'), "graph"),
    "parameter_name": (in_a_parameter_name, "graph"),
    "import": (as_import, "structure"),
    "file": (
        as_node(
            "aten.from_file.default",
            {"filename": NAME, "shared": {"as_bool": True}, "size": {"as_int": 3}},
        ),
        "graph",
    ),
    "function": (
        as_node(
            "higher_order.wrap_with_set_grad_enabled",
            {
                "enable_grad": {"as_bool": False},
                "wrapped_func": {"as_operator": "torch.os.mkdir"},
                "path": NAME,
            },
        ),
        "graph",
    ),
}


@pytest.mark.parametrize("kind", HOLDING_CODE)
def test_code_is_refused_and_not_run(kind, clean, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    edit, part = HOLDING_CODE[kind]
    archive = Archive(clean[0])
    edit(archive)
    with pytest.raises(pt2c.Error, match=f"could run code from the archive's {part}"):
        pt2c.verify(archive.zipped(), clean[1])
    assert not MARKER.exists()


@pytest.mark.parametrize("kind", ["samples", "tensor", "opaque", "guard"])
def test_a_trusted_archive_does_leave_the_marker(kind, clean):
    archive = Archive(clean[0])
    HOLDING_CODE[kind][0](archive)
    with contextlib.suppress(pt2c.Error):
        pt2c.verify(archive.zipped(), clean[1], trust=True)
    assert MARKER.exists()


@pytest.mark.parametrize("version", LAYOUTS[:2])
@pytest.mark.parametrize("entry", [SAMPLES, CONSTANTS, STATE_DICT], ids=lambda each: each[1])
def test_code_in_the_pickles_of_older_layouts(version, entry, clean):
    archive = Archive.sample(version)
    contents = torch.load(io.BytesIO(archive[entry]))
    # Attributes are no weights, so only `verify` has a reason to look at them.
    carrier = contents[0][0] if entry is SAMPLES else next(iter(contents.values()))
    carrier.note = MakesMarker()
    archive[entry] = saved(contents)
    with pytest.raises(pt2c.Error, match=r"their pickle names posix\.mkdir"):
        pt2c.verify(archive.zipped(), clean[1])
    assert not MARKER.exists()


def test_other_programs_and_entries_are_not_loaded(clean):
    archive, other = Archive(clean[0]), Archive(clean[0])
    in_samples(other)
    for name, contents in other.entries.items():
        archive.entries.setdefault(
            name.replace("/model.", "/b.").replace("/model_", "/b_"), contents
        )
    assert pt2c.verify(archive.zipped(), clean[1], program="model")
    assert not MARKER.exists()


def test_the_command_refuses_unless_it_is_told_to_trust(clean):
    archive = Archive(clean[0])
    as_guard(f"{CODE} is None")(archive)
    done = run_pt2c("verify", archive.save(), clean[1])
    assert (done.returncode, MARKER.exists()) == (2, False)
    assert "--trust" in done.stderr
    done = run_pt2c("verify", "--trust", archive.save(), clean[1])
    assert (done.returncode, MARKER.exists()) == (0, True), done.stderr


@pytest.mark.parametrize("version", LAYOUTS)
def test_every_layout_passes(version):
    archive = Archive.sample(version).save(method=zipfile.ZIP_DEFLATED)
    assert pt2c.verify(archive, convert(archive, Path("out.onnx")))


@dataclass
class Batch:
    values: torch.Tensor


Pair = collections.namedtuple("Pair", "first second")
torch.export.register_dataclass(Batch, serialized_type_name="untrusted.Batch")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="untrusted.Pair")


def test_what_export_itself_writes_passes():
    class Varied(nn.Module):
        def __init__(self):
            super().__init__()
            self.parts = nn.ModuleDict({"first part": nn.Linear(3, 3)})

        def forward(self, batch, pair, named):
            x = self.parts["first part"](batch.values)
            rows = x[x[:, 0] > 0]
            torch._check(rows.shape[0] <= 100)
            half = x[: max(x.shape[0] // 2, 1)] if x.shape[0] % 7 != 5 else x
            scaled = half * (x.shape[0] / 3) * pair.first.sum().item()
            chosen = torch.cond(x.sum() > 0, torch.sin, torch.cos, (named["a-b"],))
            return rows.clamp(max=torch.inf), scaled, torch.einsum("i,i->", chosen, pair.second)

    args = Batch(randn(6, 3)), Pair(randn(2), randn(2)), {"a-b": randn(2)}
    shapes = torch.export.ShapesCollection()
    shapes[args[0].values] = {0: Dim.DYNAMIC(max=20)}
    torch.export.save(torch.export.export(Varied(), args, dynamic_shapes=shapes), "varied.pt2")
    assert pt2c.verify("varied.pt2", convert(Path("varied.pt2"), Path("varied.onnx")))
