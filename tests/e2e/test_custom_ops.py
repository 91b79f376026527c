"""--custom-op."""

import pytest
import torch
from support import SAMPLE, assert_converts, assert_refused, convert, op_types, run_pt2c, save
from torch import Tensor, randn

import onnx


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


@pytest.mark.parametrize("mapping", ["demo::f", "f=my::F", "demo::f=F", "aten::relu_=my::Relu"])
def test_a_malformed_mapping_is_wrong_usage(mapping):
    done = run_pt2c("convert", SAMPLE, "-o", "out.onnx", *mapped(mapping))
    assert done.returncode == 2, done.stderr
