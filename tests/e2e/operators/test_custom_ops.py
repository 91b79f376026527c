"""--custom-op."""

import onnx
import pytest
import torch
from subject import Fn
from support import SAMPLE, assert_converts, assert_refused, convert, op_types, run_pt2c, save
from torch import Tensor, randn

import pt2c


@torch.library.custom_op("demo::gelu", mutates_args=())
def biased_gelu(x: Tensor, bias: Tensor) -> Tensor:
    return torch.nn.functional.gelu(x + bias)


@torch.library.custom_op("demo::leaky", mutates_args=())
def leaky(x: Tensor, alpha: float) -> Tensor:
    return torch.nn.functional.leaky_relu(x, alpha)


@torch.library.custom_op("demo::mix", mutates_args=())
def mix(
    x: Tensor, mask: Tensor | None, more: list[Tensor], axes: list[int], mode: str, fast: bool
) -> tuple[Tensor, Tensor]:
    return x.clone(), x.long()


@torch.library.custom_op("demo::bump", mutates_args=("x",))
def bump(x: Tensor) -> Tensor:
    return x.add_(1).clone()


@torch.library.custom_op("demo::sloped", mutates_args=())
def sloped(x: Tensor, alpha: float = 0.5) -> Tensor:
    return torch.nn.functional.leaky_relu(x, alpha)


@torch.library.custom_op("demo::tuned", mutates_args=())
def tuned(
    x: Tensor, mask: Tensor | None = None, mode: str = "a=b", gain: float = 2, fast: bool = True
) -> Tensor:
    return x.clone()


sloped.register_fake(lambda x, alpha=0.5: torch.empty_like(x))
tuned.register_fake(lambda x, *_, **__: torch.empty_like(x))
biased_gelu.register_fake(lambda x, bias: torch.empty_like(x))
leaky.register_fake(lambda x, alpha: torch.empty_like(x))
mix.register_fake(lambda x, *_: (x.clone(), x.long()))
bump.register_fake(torch.empty_like)


def mapped(*mappings):
    return [word for mapping in mappings for word in ("--custom-op", mapping)]


def test_passed_through_operators_run():
    flags = mapped("demo::gelu=com.microsoft::BiasGelu", "demo::leaky=ai.onnx::LeakyRelu")
    assert_converts(
        lambda x, bias: leaky(biased_gelu(x, bias) - 1, 0.3),
        *(randn(2, 3), randn(3)),
        dynamic=True,
        other_args=(randn(4, 5), randn(5)),
        flags=flags,
    )


def test_arguments_become_inputs_and_attributes():
    archive = save(lambda x: mix(x, None, [x, x], [1, 2], "max", True), [randn(3)])
    model = onnx.load(
        convert(archive, archive.with_suffix(".onnx"), *mapped("demo::mix=my.ops::Mix"))
    )
    onnx.checker.check_model(model)
    (node,) = model.graph.node
    x = model.graph.input[0].name
    assert (node.domain, node.op_type, node.input, len(node.output)) == (
        "my.ops",
        "Mix",
        [x, "", x, x],
        2,
    )
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    assert attributes == {"axes": [1, 2], "mode": b"max", "fast": 1}


def test_a_mapping_wins_over_a_rule():
    flags = mapped("aten::gelu=com.microsoft::FastGelu")
    archive = save(lambda x: torch.nn.functional.gelu(x), [randn(3)])
    assert op_types(convert(archive, archive.with_suffix(".onnx"), *flags)) == ["FastGelu"]


def test_the_refusal_names_the_flag():
    assert_refused(lambda x: leaky(x, 0.1), randn(3), mentions="--custom-op demo::leaky=")


def test_a_dynamic_attribute_is_refused():
    def model(x):
        return mix(x, None, [x], [x.shape[0]], "max", True)

    flags = mapped("demo::mix=my::Mix")
    assert_refused(model, randn(3), dynamic=True, flags=flags, mentions="`axes` must be static")


def test_a_call_for_its_effect_is_refused():
    def model(x):
        y = x * 2
        bump(y)
        return y

    assert_refused(model, randn(3), flags=mapped("demo::bump=my::Bump"), mentions="write to")


def bumps_and_reads(x):
    y = x * 2
    return bump(y) + y


@pytest.mark.parametrize("model", [bumps_and_reads, bump, lambda x: bump((y := x * 2)[0]) + y])
def test_a_write_that_could_be_seen_is_not_lost_silently(model):
    archive = save(lambda x: model(x), [randn(2, 3)])
    done = run_pt2c("check", archive, "--target", "onnx", *mapped("demo::bump=my::Bump"))
    assert "W0308" in done.stdout + done.stderr
    flags = mapped(f"{torch.ops.demo.bump.default._schema}=my::Bump")
    assert_refused(lambda x: model(x), randn(2, 3), flags=flags, mentions="it writes to `x`")


def test_no_warning_where_a_write_could_not_be_seen():
    archive = save(lambda x: bump(x * 2), [randn(3)])
    convert(archive, archive.with_suffix(".onnx"), *mapped("demo::bump=my::Bump"), "--deny=W0308")


def test_a_schema_gives_the_defaults():
    flags = mapped(f"{torch.ops.demo.tuned.default._schema}=my::Tuned")
    archive = save(lambda x: tuned(x, fast=False), [randn(3)])
    path = convert(archive, archive.with_suffix(".onnx"), *flags, "--deny=W0308")
    (node,) = onnx.load(path).graph.node
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    assert attributes == {"mode": b"a=b", "gain": 2, "fast": 0}
    assert isinstance(attributes["gain"], float)


@pytest.mark.parametrize("schema", ["(Tensor y) -> Tensor", "(Tensor x, int n) -> Tensor"])
def test_a_schema_must_fit_the_call(schema):
    flags = mapped(f"demo::sloped{schema}=my::Sloped")
    assert_refused(lambda x: sloped(x), randn(3), flags=flags, mentions="its schema")


def test_python_finds_the_schema_itself():
    x = randn(9)
    exported = pt2c.export(Fn(sloped), (x,), custom_ops={"demo::sloped": "ai.onnx::LeakyRelu"})
    torch.testing.assert_close(exported(x)[0], sloped(x))

    custom_ops = {"demo::bump": "my::Bump"}
    with pytest.raises(pt2c.DoesNotFitError, match="it writes to `x`"):
        pt2c.export(Fn(bumps_and_reads), (x,), custom_ops=custom_ops)
    program = torch.export.export(Fn(bumps_and_reads), (x,))
    assert not pt2c.check(program, "onnx", custom_ops=custom_ops)


@pytest.mark.parametrize("mapping", ["demo::f", "f=my::F", "demo::f=F", "aten::relu_=my::Relu"])
def test_a_malformed_mapping_is_wrong_usage(mapping):
    done = run_pt2c("convert", SAMPLE, "-o", "out.onnx", *mapped(mapping))
    assert done.returncode == 2, done.stderr
