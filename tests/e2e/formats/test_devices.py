"""`--device`, and what a default file does for accelerators, as far as a CPU can show it.

tests/devices runs the same models on the GPUs and the NPU.
"""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from device_cases import MISREAD, WHOLE, With
from flat_models import Layer, builtins_in, qdq
from on_device import difference
from places import PLACES, run_at
from support import ROOT, assert_converts, convert, run, run_pt2c, save
from torch import nn, randint, randn
from torch.utils._pytree import tree_leaves

import pt2c


def int32(tensor):
    return (tensor.int() if tensor.dtype == torch.int64 else tensor).numpy()


def eager(model, args):
    return [each.detach().numpy() for each in tree_leaves(model(*args))]


@pytest.mark.parametrize("name", WHOLE)
def test_a_model_for_a_device_is_whole_and_right_on_the_cpu(name):
    model, *args = WHOLE[name]()
    archive = save(model, args)
    for place, (to, device) in PLACES.items():
        out = convert(archive, Path(f"model.{to}"), "--device", device, "--deny", "W0701")
        inputs = list(map(int32, args))
        got = run_at(place, out, inputs)[0][0] if device == "micro" else run(out, *inputs)
        assert not difference(got, eager(model, args), 1e-4), place


@pytest.mark.parametrize("name", MISREAD)
def test_the_forms_that_a_gpu_reads_rightly_are_right_on_the_cpu(name):
    assert_converts(*MISREAD[name](), to="tflite")


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_integers_cross_the_boundary_as_int32_unless_they_may_not_fit(to):
    ids = randint(50_000, (6,))
    archive = save(lambda x: (x + 1, x * 1_000_003), [ids])
    out = convert(archive, Path(f"model.{to}"), "--device", "gpu")
    near, hashed = run(out, int32(ids))
    assert (near.dtype, hashed.dtype) == (np.int32, np.int64)
    assert hashed.tolist() == (ids * 1_000_003).tolist()
    assert pt2c.verify(archive, out)


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_a_product_that_overflows_int32_gives_nan(to):
    archive = save(lambda a, b: (a * b).float(), [randint(9, (3,)), randint(9, (3,))])
    out = convert(archive, Path(f"model.{to}"), "--device", "gpu")
    small, large = np.array([0, -3, 40_000], np.int32), np.array([0, 1, 70_000], np.int32)
    assert run(out, small, small)[0].tolist() == [0, 9, 1.6e9]
    assert np.isnan(run(out, large, large)[0]).all()


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_a_static_model_carries_nan_to_its_outputs_with_no_check(to):
    model, x = WHOLE["pool_after_layer"]()[0], randn(1, 3, 26, 26)
    out = assert_converts(model, x, to=to)
    kinds = builtins_in(out) if to == "tflite" else [n.op_type for n in onnx.load(out).graph.node]
    assert not {"GATHER_ND", "NOT_EQUAL", "Where", "Equal"} & set(kinds)
    x[0, 0, 5, 5] = torch.nan
    assert np.isnan(run(out, x.numpy())[0]).all()


def test_an_integer_output_cannot_carry_nan_so_the_call_fails():
    model, x = WHOLE["pool_after_layer"]()
    out = assert_converts(With(lambda x, *_: model(x).argmax(1)), x)
    with pytest.raises(RuntimeError, match="max pool has no NaN"):
        run(out, np.full_like(x.numpy(), np.nan))


def test_a_node_that_stays_on_the_cpu_is_named_at_its_line():
    archive = save(lambda x: x.relu().nonzero(), [randn(4, 3)])
    done = run_pt2c("convert", archive, "-o", "model.tflite", "--device", "gpu")
    assert done.returncode == 0
    assert re.search(r"W0701\]: aten::nonzero does not run on the GPU.*\n.*\.py:\d+", done.stderr)
    for flags, code in [(["gpu", "--deny", "W0701"], "W0701"), (["micro"], "E0704")]:
        done = run_pt2c("convert", archive, "-o", "denied.tflite", "--device", *flags)
        assert (done.returncode, f"error[{code}]" in done.stderr) == (1, True)
        assert not Path("denied.tflite").exists()
    by_format = pt2c.partition(archive, "litert", device="gpu")
    assert by_format == pt2c.partition(archive, "litert-gpu")
    assert next(node.op for node in by_format.nodes if node.partition is not None) == "aten::relu"


@pytest.mark.parametrize(("to", "device"), [("tflite", "gpu"), ("onnx", "npu")])
def test_a_dynamic_size_is_reported_with_the_option_that_fixes_it(to, device):
    archive = save(nn.Linear(4, 2), [randn(3, 4)], dynamic=[(0,)])
    done = run_pt2c("convert", archive, "-o", f"model.{to}", "--device", device)
    (option,) = set(re.findall(r"--fix-dim (\S+)=N", done.stderr))
    flags = ["--device", device, "--fix-dim", f"{option}=3", "--deny", "W0701"]
    convert(archive, Path(f"model.{to}"), *flags)


@pytest.mark.parametrize(("to", "device"), [("pte", "gpu"), ("onnx", "micro")])
def test_a_device_that_the_format_lacks_is_a_usage_error(to, device):
    done = run_pt2c("convert", save(torch.relu, [randn(2)]), "-o", f"a.{to}", "--device", device)
    assert (done.returncode, f"--device {device} is not for" in done.stderr) == (2, True)


def test_an_embedding_for_the_gpu_is_not_int4():
    archive = save(nn.Sequential(nn.Embedding(64, 64), nn.Linear(64, 64)), [randint(64, (1, 4))])
    result = pt2c.convert(archive, "model.tflite", device="gpu", quantize="int4")
    assert sorted(each.bits for each in result.quantized.losses) == [4, 8]


class Scaled(nn.Module):
    def __init__(self, first):
        super().__init__()
        self.first, self.layer = first, Layer(F.conv2d, 6, 4, 3, 3)
        self.factors = nn.Buffer(randint(-99, 99, (4, 1, 1), dtype=torch.int8))

    def forward(self, x, y):
        dequantize = torch.ops.quantized_decomposed.dequantize_per_tensor
        factors = dequantize(self.factors, 0.02, 0, -128, 127, torch.int8)
        return qdq(self.layer(qdq(self.first(qdq(x), qdq(y), factors)))), qdq(y)


@pytest.mark.parametrize(
    "first",
    [
        lambda x, y, a: qdq(x * a) + a,
        lambda x, y, a: x + y,
        lambda x, y, a: qdq(x.sum(2, keepdim=True), 0.1) + y,
        lambda x, y, a: x * 0.5,
    ],
)
def test_channels_last_keeps_every_operator_integer(first):
    archive = save(Scaled(first), [randn(1, 4, 8, 8), randn(1, 4, 8, 8)])
    layouts = ["--channels-last", "x", "--channels-last", "y"]
    out = convert(archive, Path("model.tflite"), "--integer-io", "--device", "micro", *layouts)
    assert "DEQUANTIZE" not in builtins_in(out)
    assert pt2c.verify(archive, out, tolerance=0.05)


# From the table of operators of TensorRT 10.0.
NOT_IN_TENSORRT = "BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Col2Im Compress DFT Unique"
ONLY_FLOATS_IN_TENSORRT = "Clip Einsum Gemm MatMul MaxPool Pow"


def test_default_onnx_keeps_to_the_operators_of_tensorrt():
    def counts(x, keep):
        pooled = (x * keep[..., None]).sum(1) / keep.sum(1, keepdim=True)
        return pooled, keep.bool().any(1), keep.clamp(max=1), x.topk(2).indices, x.amax(1)

    cases = [(counts, randn(2, 5, 4), randint(2, (2, 5)))]
    cases += [make() for name, make in WHOLE.items() if name != "experts"]
    for model, *args in cases:
        graph = onnx.shape_inference.infer_shapes(onnx.load(assert_converts(model, *args))).graph
        values = [*graph.input, *graph.value_info, *graph.output]
        dtypes = {each.name: each.type.tensor_type.elem_type for each in values}
        assert not {onnx.TensorProto.DOUBLE, onnx.TensorProto.UINT8} & {*dtypes.values()}
        for node in graph.node:
            assert node.op_type not in NOT_IN_TENSORRT.split()
            if node.op_type in ONLY_FLOATS_IN_TENSORRT.split():
                assert dtypes[node.output[0]] == onnx.TensorProto.FLOAT, node.op_type


def test_litert_options_have_the_names_and_places_of_its_schema():
    from ai_edge_litert import schema_py_generated as schema

    tables = {number: name for name, number in vars(schema.BuiltinOptions).items()}
    source = (ROOT / "src/formats/litert/builtins.cpp").read_text()
    rows = re.findall(r'\{\s*(\d+),\s*((?:"[a-z_ -]+"\s*)+)\}', source)
    assert len(rows) > 15
    written = Path(schema.__file__).read_text()
    for number, fields in rows:
        for slot, field in enumerate(fields.replace('"', " ").split()):
            adder = f"{tables[int(number)]}Add{field.title().replace('_', '')}"
            assert field == "-" or re.search(rf"def {adder}\(.*\n.*Slot\({slot},", written), adder
