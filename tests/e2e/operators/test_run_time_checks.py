"""A call that PyTorch would refuse, or whose NaN would be lost, fails and names the condition."""

import re
from pathlib import Path

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from executorch.exir._serialize._program import deserialize_pte_binary
from runtimes import load_model
from support import (
    assert_computes,
    assert_converts,
    assert_gives_nan,
    convert,
    op_types,
    run_pt2c,
    save,
)
from tensors import to_real_array
from torch import inf, nan, nn, ones, randn, tensor
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

on_both_targets = pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])


def assert_fails(converted, *args, naming):
    model = load_model(converted)
    with pytest.raises(Exception, match=r"check failed: [^\n]*" + re.escape(naming)):
        model([to_real_array(a) for a in args])


def chain_of(path):
    return deserialize_pte_binary(path.read_bytes()).program.execution_plan[0].chains[0]


def with_value(x, *values):
    x = x.clone()
    x.view(-1)[7 : 7 + len(values)] = tensor(values, dtype=x.dtype)
    return x


@on_both_targets
@pytest.mark.parametrize(
    ("is_taken", "example", "allowed", "forbidden", "naming"),
    [
        (lambda n: n % 2 == 0, 4, 0, 1, "% 2) == 0"),
        (lambda n: n > 8, 12, 9, 8, ".shape[0] >= 9"),
        (lambda n: n // 2 != 1, 8, 1, 3, "// 2) != 1"),
        (lambda n: int(n * 0.3) % 2 == 0, 8, 9, 10, "math.trunc"),
        (lambda n: (n % 3 == 0) | (n % 5 == 0), 6, 5, 7, " or "),
    ],
)
def test_a_branch_on_a_size(to, is_taken, example, allowed, forbidden, naming):
    def model(x):
        return x + 1 if is_taken(x.shape[0]) else x - 1

    other = (randn(allowed),)
    out = assert_converts(model, randn(example), dynamic=[(0,)], other_args=other, to=to)
    assert_fails(out, randn(forbidden), naming=naming)


@on_both_targets
def test_a_guard_does_not_divide_by_an_empty_size(to):
    def model(a, b):
        return a + b.sum() if a.shape[0] % b.shape[0] == 1 else a

    out = assert_converts(model, randn(7), randn(3), dynamic=[(0,), (0,)], to=to)
    assert_fails(out, randn(7), randn(0), naming="== 1")


@on_both_targets
def test_each_end_of_a_range(to):
    dynamic = [{0: Dim("rows", min=4, max=8), 1: Dim("columns", max=16)}]
    others = [(randn(4, 1),), (randn(8, 16),)]
    out = assert_converts(
        lambda x: x.sum(0), randn(5, 3), dynamic=dynamic, other_args=others, to=to
    )
    assert_fails(out, randn(9, 2), naming="args_0.shape[0] <= 8")
    assert_fails(out, randn(3, 2), naming="args_0.shape[0] >= 4")


@on_both_targets
def test_shared_and_derived_dimensions(to):
    def model(a, b, c):
        return a[::2] + b[1:], c + a

    half = Dim("half", max=16)
    dynamic = [{0: 2 * half}, {0: half + 1}, {0: 2 * half}]
    other = (randn(2), randn(2), randn(2))
    out = assert_converts(
        model, randn(8), randn(5), randn(8), dynamic=dynamic, other_args=other, to=to
    )
    assert_fails(out, randn(7), randn(4), randn(7), naming="args_0.shape[0] == 2*")
    assert_fails(out, randn(8), randn(2), randn(8), naming="args_1.shape[0] == ")
    # The addition would fail too, with a message that helps less.
    assert_fails(out, randn(8), randn(5), randn(6), naming="args_2.shape[0] == args_0.shape[0]")


@on_both_targets
@pytest.mark.parametrize("odd", range(5))
def test_many_inputs_of_one_shape_share_a_check(to, odd):
    def inputs(rows):
        return [randn(rows, 3) for _ in range(5)]

    dynamic = [{0: Dim("rows", max=8)}] * 5
    out = assert_converts(
        lambda *xs: sum(x.sum(0) for x in xs),
        *inputs(4),
        dynamic=dynamic,
        other_args=[inputs(2)],
        to=to,
    )
    uneven = inputs(4)
    uneven[odd] = randn(5, 3)
    assert_fails(out, *uneven, naming="5 inputs from args_0 to args_4 have one shape")
    if to == "onnx":
        assert op_types(out).count("Equal") == 1


def test_merged_dimensions():
    flags = ["--rename-dim=args_0:0=rows", "--rename-dim=args_1:0=rows"]
    out = assert_converts(
        lambda a, b: a.mean() + b.sum() / b.shape[0],
        *(randn(4), randn(4)),
        dynamic=[{0: Dim("m", max=9)}, {0: Dim("n", max=9)}],
        flags=flags,
    )
    assert_fails(out, randn(4), randn(9), naming="args_1.shape[0] == args_0.shape[0]")


def test_executorch_holds_a_dynamic_input_to_its_static_sizes():
    out = assert_converts(lambda x: x.sum(1) / x.shape[1], randn(4, 3), dynamic=[(0,)], to="pte")
    assert_fails(out, randn(2, 6), naming="args_0.shape[1] == 3")


@on_both_targets
def test_sizes_0_and_1_stay_allowed(to):
    def model(cache, token):
        return torch.cat([cache, token], 1).transpose(0, 1).reshape(-1)

    batch = Dim.DYNAMIC(max=8)
    dynamic = [{0: batch, 1: Dim.DYNAMIC(max=8)}] * 2
    others = [(randn(1, 0, 3), randn(1, 1, 3)), (randn(2, 4, 3), randn(2, 1, 3))]
    assert_converts(
        model, randn(2, 5, 3), randn(2, 3, 3), dynamic=dynamic, other_args=others, to=to
    )


@on_both_targets
def test_the_moments_of_no_rows_are_nan(to):
    others = [(randn(0, 3),), (randn(1, 3),)]
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert_converts(
            lambda x: (x.mean(0), x.var(0)), randn(4, 3), dynamic=[(0,)], other_args=others, to=to
        )


def test_executorch_fails_a_product_that_its_kernel_would_leave_unwritten():
    out = assert_converts(lambda x: x.t() @ x, randn(4, 3), dynamic=[(0,)], to="portable.pte")
    assert_fails(out, randn(0, 3), naming="> 0 in a matrix product")


@on_both_targets
def test_guards_that_only_chose_a_layout_do_not_fail_a_call(to):
    def model(x):
        return F.pad(x, (0, 3))[:, ::2].flatten(), F.avg_pool1d(x[1:], 2).contiguous()

    others = [(randn(7, 15),), (randn(2, 3),)]
    assert_converts(model, randn(4, 10), dynamic=[(0, 1)], other_args=others, to=to)


def test_a_size_of_1_is_checked_where_it_would_change_a_rank():
    out = assert_converts(lambda x: x[: x.shape[0] % 4].squeeze(), randn(6, 1), dynamic=[(0,)])
    assert_fails(out, randn(5, 1), naming="% 4)")


class Nested(nn.Module):
    def forward(self, input, pairs, step, **rest):
        total = input.shape[0] + pairs["A b"].shape[0] + step + rest["last"].shape[0]
        return input + 1 if total % 2 == 0 else input


@pytest.mark.parametrize("strict", [False, True])
def test_a_guard_finds_its_inputs_under_any_name(strict):
    rows = {0: Dim.DYNAMIC}
    shapes = {"input": rows, "pairs": {"A b": rows}, "step": None, "last": rows}
    example = (ones(4), {"A b": ones(6)}, 4), {"last": ones(8)}
    program = torch.export.export(Nested(), *example, dynamic_shapes=shapes, strict=strict)
    torch.export.save(program, "a.pt2")
    out = convert(Path("a.pt2"), Path("a.onnx"), "--rename-input=input=image")
    (result,) = load_model(out)([to_real_array(a) for a in (ones(3), ones(1), ones(2))])
    assert result.tolist() == [2, 2, 2]
    assert_fails(out, ones(3), ones(2), ones(2), naming="% 2) == 0")


@on_both_targets
def test_an_int_input(to):
    class Scale(nn.Module):
        def forward(self, x, n):
            return x * n if n % 2 == 0 else x

    program = torch.export.export(Scale(), (ones(2), 4), dynamic_shapes=(None, Dim.DYNAMIC(max=9)))
    torch.export.save(program, "a.pt2")
    out = convert(Path("a.pt2"), Path(f"a.{to}"))
    assert_computes(out, Scale(), (ones(2), tensor(0)), (ones(2), tensor(8)))
    assert_fails(out, ones(2), tensor(3), naming="(n % 2) == 0")
    assert_fails(out, ones(2), tensor(10), naming="n <= 9")


@on_both_targets
def test_assertions_on_a_count_and_on_values(to):
    def model(x, count):
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 4)
        torch._assert_async((x >= 0).all(), "x must not be negative")
        return x[:n].sum(0) / n

    out = assert_converts(model, ones(4), tensor(3), other_args=(ones(4), tensor(4)), to=to)
    assert_fails(out, ones(4), tensor(5), naming="u0 <= 4")
    assert_fails(out, ones(4), tensor(0), naming="u0 >= 1")
    assert_fails(out, -ones(4), tensor(3), naming="x must not be negative")


@on_both_targets
def test_assertions_that_export_has_made_true_of_its_own_types(to):
    def model(x, count, y):
        kept, n, others = x[x > 0], count.item(), y[y > 0]
        torch._check(kept.shape[0] == 2)
        torch._check(n == 3)
        torch._check(others.shape[0] % 2 == 0)
        return kept.sum() / kept.shape[0], x * n, others.sum()

    two, three = tensor([1.0, 2, -1]), ones(3)
    out = assert_converts(model, two, tensor(3), two.clone(), to=to)
    assert_fails(out, three, tensor(3), two, naming="== 2")
    assert_fails(out, two, tensor(4), two, naming="== 3")
    assert_fails(out, two, tensor(3), three, naming="2")


@on_both_targets
def test_an_assertion_counts_only_in_the_branch_and_the_steps_that_run(to):
    def positive(x):
        torch._assert_async((x > 0).all(), "a row is positive")
        return x.log()

    def model(x, y, is_taken):
        return torch.cond(is_taken, positive, torch.neg, (x,)), map_rows(positive, y)

    good, bad = ones(2, 3), tensor([[1.0, 1, 1], [1, -1, 1]])
    other = (bad, good, tensor(False))
    out = assert_converts(model, good, good.clone(), tensor(True), other_args=other, to=to)
    assert_fails(out, bad, good, tensor(True), naming="a row is positive")
    assert_fails(out, good, bad, tensor(True), naming="a row is positive")


def test_what_is_proved_needs_no_node():
    assert op_types(assert_converts(torch.nonzero, randn(6) > 0)) == ["NonZero", "Reshape"]
    assert op_types(assert_converts(torch.sin, randn(4), dynamic=[{0: Dim("n")}])) == ["Sin"]
    assert len(chain_of(assert_converts(torch.sin, randn(4), to="pte")).instructions) == 1


@on_both_targets
def test_no_checks_leaves_them_out_and_warns(to):
    def model(x):
        torch._assert_async((x >= 0).all(), "x must not be negative")
        return x.sin() if x.shape[0] % 2 == 0 else x

    archive = save(model, [ones(4)], [(0,)])
    assert run_pt2c("convert", archive, "-o", f"checked.{to}").stderr == ""
    out = Path(f"unchecked.{to}")
    warnings = run_pt2c("convert", archive, "-o", out, "--no-checks").stderr
    assert re.findall(r"W\d+", warnings) == ["W0403", "W0404"]
    assert len(op_types(out) if to == "onnx" else chain_of(out).instructions) == 1
    assert_computes(out, torch.sin, (-ones(3),))


def test_a_check_of_sizes_needs_no_kernel_and_its_frame_names_it():
    Path("kernels.txt").write_text("aten::sin.out")
    archive = save(lambda x: x.sin() if x.shape[0] % 2 == 0 else x, [ones(4)], [(0,)])
    out = convert(archive, Path("a.pte"), "--kernels", "kernels.txt")
    assert_computes(out, torch.sin, (ones(6),))
    with pytest.raises(RuntimeError, match=r"instruction 0:\d+") as failure:
        load_model(out)([to_real_array(ones(5))])
    position = int(re.findall(r"instruction 0:(\d+)", str(failure.value))[0])
    assert "% 2) == 0" in chain_of(out).stacktrace[position].items[0].context


def pooled_convolution():
    return nn.Sequential(nn.Conv2d(8, 16, 1), nn.ReLU(), nn.MaxPool2d(2)).eval()


def quantized(x):
    ops = torch.ops.quantized_decomposed
    codes = ops.quantize_per_tensor(x, 0.1, 3, -128, 127, torch.int8)
    return ops.dequantize_per_tensor(codes, 0.1, 3, -128, 127, torch.int8)


def sampled_at(x):
    return F.grid_sample(ones(1, 1, 4, 4), x.reshape(1, 8, -1, 2), align_corners=False)


def recurrent_with_weights(x):
    weights = [x.reshape(-1)[:12].reshape(6, 2), ones(6, 2)]
    return torch.gru(ones(3, 1, 2), ones(1, 1, 2), weights, False, 1, 0.0, False, False, False)[0]


def in_a_branch(x):
    def pooled(x):
        return F.max_pool2d(F.conv2d(x, ones(8, 8, 1, 1) / 3), 2)

    return torch.cond(x[0, 0, 0, 0] < 99, pooled, lambda x: F.avg_pool2d(x, 2), (x * 2,))


@pytest.mark.parametrize(
    ("to", "model"),
    [
        ("onnx", pooled_convolution()),
        ("onnx", sampled_at),
        ("pte", sampled_at),
        ("onnx", recurrent_with_weights),
        ("onnx", in_a_branch),
        ("onnx", quantized),
        ("pte", quantized),
    ],
)
def test_a_nan_that_would_be_lost_fails_the_call_or_fills_the_outputs(to, model):
    x = randn(1, 8, 18, 18) if isinstance(model, nn.Module) else randn(1, 8, 6, 6)
    out = assert_converts(model, x, to=to)
    if to == "onnx" and model is not in_a_branch:
        assert_gives_nan(out, with_value(x, nan))
    else:
        assert_fails(out, with_value(x, nan), naming="has no NaN")


@on_both_targets
def test_infinities_and_emptiness_are_no_nan(to):
    others = [(with_value(randn(12), inf, -inf, 1e30),), (randn(0),)]
    out = assert_converts(quantized, randn(9), dynamic=[(0,)], other_args=others, to=to)
    assert_fails(out, with_value(randn(9), nan), naming="args_0 has no NaN")


@on_both_targets
def test_a_nan_that_reaches_no_such_kernel_comes_out(to):
    def model(x, kept, replaced, masked):
        unused = quantized(kept)
        filled = masked.masked_fill(masked.isnan(), 1)
        return quantized(x + replaced.nan_to_num() + filled) + kept * unused.shape[0]

    x = randn(9)
    other = (x, *[with_value(x, nan)] * 3)
    assert_converts(model, *(randn(9) for _ in range(4)), other_args=other, to=to)


def test_the_check_for_nan_is_a_side_branch():
    model, x = pooled_convolution(), randn(1, 8, 18, 18)
    checked = op_types(assert_converts(model, x))
    assert op_types(assert_converts(model, x, flags=["--no-checks"])) == ["Conv", "Relu", "MaxPool"]
    assert checked[-1] == "Sub"
    assert [op for op in checked if op in ("Conv", "Relu", "MaxPool")] == [
        "Conv",
        "Relu",
        "MaxPool",
    ]
    assert not {"Where", "If", "Equal"} & set(checked)
