"""`--quantize`, and models whose weights torchao or PyTorch has quantised."""

import copy
import platform
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from converters import pt2c_program
from delegates import kernels_of, payloads_of
from support import assert_converts, convert, output_of, run, run_pt2c, save
from test_integer_kernels import fused_op_types, run_on_haswell
from torch import nn, randn
from torchao import quantization as ao

import pt2c

WAYS = {
    "onnx": (".onnx",),
    "onnxruntime": (".onnx", "--runtime", "onnxruntime"),
    "xnnpack": (".pte",),
    "portable": (".pte", "--delegate", "none"),
    "litert": (".tflite",),
}
# Of the output's root mean square, for two layers and an embedding of normal weights.
LOSSES = {"float16": (0, 1e-3), "int8": (1e-3, 0.03), "int4": (0.03, 0.2)}
each_way = pytest.mark.parametrize("way", WAYS)
each_format = pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])


class Tied(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.embed, self.head = nn.Embedding(512, width), nn.Linear(width, 512, bias=False)
        self.blocks = nn.Sequential(nn.Linear(width, width))
        self.head.weight = self.embed.weight

    def forward(self, ids):
        return self.head(self.blocks(self.embed(ids)))


def ids():
    return torch.randint(512, (2, 7))


def converted(archive, way, *flags):
    suffix, *own = WAYS[way]
    return convert(archive, archive.with_suffix(suffix), *own, *flags)


@torch.no_grad()
def loss_of(path, model, *args):
    (got,) = run(path, *(each.numpy() for each in args))
    want = model(*args).numpy()
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@each_way
@pytest.mark.parametrize("width", [64, 75])
def test_each_type_loses_what_its_bits_do(way, width):
    model, x = Tied(width), ids()
    archive = save(model, (x,), dynamic=True)
    for kind, (least, most) in LOSSES.items():
        out = converted(archive, way, "--quantize", kind)
        assert least < loss_of(out, model, x) < most, kind
        assert least < loss_of(out, model, x[:1, :1]) < 2 * most, kind


@each_way
def test_tied_weights_stay_one_copy(way):
    model = Tied(256)
    archive = save(model, (ids(),))
    weights = sum(each.numel() for each in model.parameters())
    # Standard ONNX cannot gather 4-bit codes, so there a tied table has 8 bits.
    for kind, size in {"float16": 2, "int8": 1.1, "int4": 0.95 if way == "onnx" else 0.6}.items():
        out = converted(archive, way, "--quantize", kind)
        assert out.stat().st_size < size * weights + 12_000, kind


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_runtimes_use_their_integer_kernels(kind):
    archive = save(Tied(), (ids(),))
    standard = converted(archive, "onnx", "--quantize", kind)
    assert {node.domain for node in onnx.load(standard).graph.node} == {""}
    assert fused_op_types(standard).count("MatMulNBits") == 2
    program = converted(archive, "xnnpack", "--quantize", kind)
    assert sum(each.count("FullyConnected") for each in payloads_of(program)) == 2
    # The kernel for 4 bits aborts before ExecuTorch 1.4, so rows are picked, then unpacked.
    assert ("embedding_byte" if kind == "int8" else "index_select") in kernels_of(program)


@each_format
def test_a_convolution_that_is_normalised_along_its_kernel(to):
    model, x = nn.utils.parametrizations.weight_norm(nn.Conv1d(64, 64, 8), dim=2), randn(1, 64, 20)
    nn.init.uniform_(model.parametrizations.weight.original0, 0.5, 2)
    out = convert(save(model, (x,)), Path(f"model.{to}"), "--quantize", "int8")
    assert loss_of(out, model, x) < 0.03


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(64, 96), nn.Linear(64, 96), nn.Linear(96, 64)
        self.plain, self.norm = nn.Linear(64, 64, bias=False), nn.RMSNorm(64)
        nn.init.normal_(self.norm.weight)

    def forward(self, x):
        x = self.plain(x) + self.down(self.gate(x).sigmoid() * self.up(x))
        return x + self.norm(x)


def test_sibling_layers_are_one_product_and_a_sum_joins_its_norm():
    model, x = Gated(), randn(2, 5, 64)
    out = converted(save(model, (x,), [(0, 1)]), "onnxruntime", "--quantize", "int8")
    types = [node.op_type for node in onnx.load(out).graph.node]
    assert (types.count("MatMulNBits"), types.count("SkipSimplifiedLayerNormalization")) == (3, 1)
    assert max(loss_of(out, model, each) for each in (x, x[:1, :1])) < 0.03


@pytest.mark.skipif(platform.machine() != "x86_64", reason="QEMU runs this Python")
def test_nothing_saturates_without_vnni():
    model, x = nn.Linear(128, 32, bias=False), torch.ones(4, 128)
    model.weight.data = torch.tensor([1.0, -1.0]).repeat(16)[:, None].expand(32, 128).clone()
    archive = save(model, (x,))
    models = [
        converted(archive, way, "--quantize", kind).rename(f"{way}-{kind}.onnx")
        for way in ("onnx", "onnxruntime")
        for kind in ("int8", "int4")
    ]
    for (got,) in run_on_haswell(models, [x]):
        np.testing.assert_allclose(got, model(x).detach(), rtol=0.02)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="QEMU runs this program")
@pytest.mark.parametrize("kind", LOSSES)
def test_each_processor_writes_the_same_bytes(kind):
    archive = save(Tied(75), (ids(),))
    here = converted(archive, "onnx", "--quantize", kind).read_bytes()
    for cpu in ("Nehalem", "Haswell"):
        command = ["convert", archive, "-o", "model.onnx", "--quantize", kind]
        output_of("qemu-x86_64", "-cpu", cpu, pt2c_program(), *command)
        assert Path("model.onnx").read_bytes() == here


@each_way
def test_smaller_groups_lose_less(way):
    model, x = nn.Linear(256, 64), randn(8, 256)
    archive = save(model, (x,))
    losses = [
        loss_of(converted(archive, way, "--quantize", "int4", "--group-size", size), model, x)
        for size in (32, 256)
    ]
    assert losses[0] < losses[1] < 0.2


def test_the_result_tells_sizes_and_losses():
    archive = save(Tied(), (ids(),))
    weights = pt2c.convert(archive, "model.pte", quantize="int4").quantized
    assert weights.bytes_before == 4 * (512 + 64) * 64
    assert weights.bytes_after == (512 + 64) * (32 + 2 * 2)
    assert [each.name for each in weights.losses] == ["embed", "blocks.0"]
    assert all(0.04 < each.error < 0.12 for each in weights.losses)
    text = run_pt2c("convert", archive, "-o", "model.pte", "--quantize", "int4").stdout
    assert "from 147.5 kB to 20.7 kB" in text
    assert "4 bits  blocks.0" in text


@pytest.mark.parametrize(
    ("pattern", "left"), [("blocks", "embed"), ("b*.0", "embed"), ("head", "blocks.0")]
)
def test_keep(pattern, left):
    archive = save(Tied(), (ids(),))
    result = pt2c.convert(archive, "model.onnx", quantize="int8", keep=[pattern])
    assert [each.name for each in result.quantized.losses] == [left]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--quantize int4 --keep haed", "--keep haed names no linear layer"),
        ("--keep head", "--keep needs --quantize"),
        ("--quantize float16 --group-size 32", "--group-size needs"),
        ("--quantize int4 --group-size 48", "no kernel takes groups of 48"),
        ("--quantize int4 --weights link", "cannot be linked"),
        ("--runtime executorch-llm", "use --runtime onnxruntime"),
        ("--constant a=1", "needs --genai"),
        ("--genai", "needs a decoder with a cache"),
    ],
)
def test_options_that_do_not_fit(flags, message):
    done = run_pt2c("convert", save(Tied(), (ids(),)), "-o", "model.onnx", *flags.split())
    assert (done.returncode, Path("model.onnx").exists()) == (2, False)
    assert message in done.stderr


@each_format
@pytest.mark.parametrize(
    ("kind", "value"), [("int4", "nan"), ("int8", "-inf"), ("float16", "inf"), ("float16", "7e4")]
)
def test_a_weight_that_does_not_fit_is_named(to, kind, value):
    model = Tied()
    model.blocks[0].weight.data[5, 40] = float(value)
    done = run_pt2c("convert", save(model, (ids(),)), "-o", f"model.{to}", "--quantize", kind)
    assert done.returncode == 2
    assert "blocks.0" in done.stderr
    assert not list(Path().glob("model.*"))


def test_a_scale_beyond_the_float16_of_litert_is_an_error():
    model = nn.Linear(64, 32)
    model.weight.data *= 1e15
    done = run_pt2c(
        "convert", save(model, (randn(64),)), "-o", "model.tflite", "--quantize", "int4"
    )
    assert (done.returncode, "do not fit float16" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("way", "scale"),
    [
        (way, scale)
        for way in WAYS
        for scale in ((0, 1e-3, 1e5) if way == "litert" else (0, 1e-20, 1e15))
    ],
)
def test_weights_of_any_magnitude(way, scale):
    model, x = nn.Linear(64, 32, bias=False), randn(3, 64)
    model.weight.data *= scale
    (got,) = run(converted(save(model, (x,)), way, "--quantize", "int4"), x.numpy())
    want = model(x).detach().numpy()
    np.testing.assert_allclose(got, want, atol=0.2 * np.abs(want).max() + 1e-30)


@each_way
def test_a_nan_does_not_become_a_number(way):
    x = randn(3, 64)
    out = converted(save(nn.Linear(64, 32), (x,)), way, "--quantize", "int4")
    x[1, 7] = torch.nan
    if out.suffix == ".pte":
        with pytest.raises(Exception, match=r"NaN|execute"):
            run(out, x.numpy())
    else:
        assert np.isnan(run(out, x.numpy())[0][1]).all()


@each_way
def test_an_index_beyond_the_table_fails(way):
    out = converted(save(Tied(), (ids(),)), way, "--quantize", "int4")
    with pytest.raises(Exception, match=r"(?i)index|indices|execute"):
        run(out, np.full((2, 7), 512))


@each_format
def test_verify_reports_the_loss(to):
    x = ids()
    archive = save(Tied(), (x,))
    out = convert(archive, archive.with_suffix(f".{to}"), "--quantize", "int4")
    result = pt2c.verify(archive, out)
    assert result
    assert 0.03 < result.trials[0].outputs[0].loss < 0.2
    assert not pt2c.verify(archive, out, tolerance=1e-3)
    assert not pt2c.verify(save(Tied(), (x,)), out)


@each_format
def test_bfloat16_is_stored_as_it_is_and_computed_in_float32(to):
    model = nn.Sequential(Tied(256), nn.Tanh(), nn.Linear(512, 8)).bfloat16()
    out = assert_converts(lambda x: model(x).float(), ids(), to=to, slack=0.05)
    if to == "onnx":
        assert out.stat().st_size < 2.1 * sum(each.numel() for each in model.parameters())
    elif to == "pte":
        assert sum(each.count("FullyConnected") for each in payloads_of(out)) == 3


def intx(dtype, **more):
    return ao.IntxWeightOnlyConfig(weight_dtype=dtype, granularity=ao.PerGroup(32), **more)


TORCHAO = {
    "int8": ao.Int8WeightOnlyConfig,
    "int4": lambda: intx(torch.int4),
    "int3": lambda: intx(torch.int3),
    "int4_with_zeros": lambda: intx(torch.int4, mapping_type=ao.MappingType.ASYMMETRIC),
    "int8_by_int8": ao.Int8DynamicActivationInt8WeightConfig,
    "int8_by_int4": lambda: ao.Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4, weight_granularity=ao.PerGroup(32)
    ),
}


@each_way
@pytest.mark.parametrize("name", TORCHAO)
def test_torchao_codes_are_unchanged(way, name):
    model, x = nn.Sequential(nn.Linear(256, 128)), randn(5, 256)
    exact = copy.deepcopy(model)
    ao.quantize_(model, TORCHAO[name]())
    out = converted(save(model, (x,)), way)
    # A runtime rounds activations in its own way.
    assert loss_of(out, model, x) < (0.012 if "_by_" in name else 1e-5) < loss_of(out, exact, x) * 4
    assert out.stat().st_size < (0.85 if "int4" in name else 1.3) * 256 * 128 + 4000


@each_way
def test_a_torchao_embedding(way):
    model, x = nn.Sequential(nn.Embedding(512, 64)), ids()
    ao.quantize_(model, intx(torch.int4), lambda module, _: isinstance(module, nn.Embedding))
    assert loss_of(converted(save(model, (x,)), way), model, x) < 1e-6


@each_format
@pytest.mark.parametrize("rows", [16, 48, 160])
def test_packed_products(to, rows):
    capability = torch.backends.cpu.get_cpu_capability()
    codes = torch.randint(16, (rows, 64), dtype=torch.int32)
    packed = torch._convert_weight_to_int4pack_for_cpu(codes, 1)
    groups, signed, scales = randn(2, rows, 2), (codes * 16 - 128).char(), randn(rows)
    assert_converts(
        lambda x: (
            torch._weight_int4pack_mm_for_cpu(x, packed, 32, groups),
            torch._weight_int8pack_mm(x, signed, scales),
        ),
        randn(3, 64),
        to=to,
        flags=["--int4-packing", capability if capability.startswith("AVX") else "default"],
    )


@each_format
@pytest.mark.parametrize("observes", [False, True])
@pytest.mark.parametrize("shift", [0, 9, -9])
def test_fake_quantisation_with_an_observer(to, observes, shift):
    from torch.ao import quantization as eager

    class Both(nn.Module):
        def __init__(self):
            super().__init__()
            self.by_tensor = eager.default_fused_act_fake_quant()
            self.symmetric = eager.default_fused_wt_fake_quant()
            self.by_channel = eager.default_fused_per_channel_wt_fake_quant()

        def forward(self, x):
            return self.by_tensor(x), self.symmetric(x), self.by_channel(x)

    model = Both()
    model(randn(4, 9) + shift)
    model.apply(eager.enable_observer if observes else eager.disable_observer)
    assert_converts(model, 2 * randn(4, 9) + shift, to=to)
