"""Shapes, creation, padding and indexing, where the operator samples do not reach."""

import torch
from subject import Fn
from support import (
    UNCHECKED,
    assert_computes,
    assert_converts,
    assert_refused,
    convert,
    run_pt2c,
    save,
)
from torch import randn, tensor
from torch.export import Dim
from torch.nn import functional


def assert_converts_at(opsets, model, *calls, dynamic=None):
    archive = save(model, calls[0], dynamic)
    for opset in opsets:
        out = convert(archive, archive.with_suffix(f".{opset}.onnx"), "--opset", opset)
        assert_computes(out, model, *calls)


def test_index_forms():
    def model(x, i, j):
        mask = x[0, :, :, 0] > 0
        return (
            x[i, :, j],
            x[:, i, j],
            x[i[:, None], j],
            x[:, i, :, j],
            x[..., i],
            x[:, mask],
            x[:, [0, -1], [-2, 1]],
            x[i.int(), None, 1:],
        )

    i, j = tensor([-1, 0, 1]), tensor([2, -3, 0])
    assert_converts(
        model,
        randn(3, 4, 5, 3),
        i,
        j,
        dynamic=[(0, 1, 2), (), ()],
        other_args=[(randn(4, 3, 6, 3), j, i), (-torch.ones(3, 3, 3, 3), i, j)],
    )


def test_index_put_forms():
    def put(x, indices, values, accumulate=False):
        return torch.ops.aten.index_put(x, indices, values, accumulate)

    def model(x, i, repeated):
        mask = x[0] > 0
        return (
            put(x, [i, None, i], x[0, :, 0]),
            put(x, [None, i], x[:, :1]),
            put(x, [None, i, i], tensor(3.0)),
            put(x, [None, mask], x[:, mask] * 2),
            put(x, [x[:, :, 0] > 0], x[0, 0], True),
            put(x, [repeated, None, repeated], x[0, :, 0], True),
            put(x, [None, mask], x[:, mask], True),
        )

    indices = tensor([-1, 0]), tensor([1, -2, 1, 0])
    others = [(randn(3, 5, 5), *indices), (-torch.ones(3, 3, 5), *indices)]
    assert_converts_at((13, 20), model, (randn(3, 4, 5), *indices), *others, dynamic=[(1,), (), ()])


def test_many_updates_of_one_place_are_all_counted():
    def model(x, index, values):
        return x.index_put((index,), values, accumulate=True)

    count = 200_000
    assert_converts(model, torch.zeros(2, 4), torch.arange(count) % 2, torch.ones(count, 4))


def test_scatter_reductions_pass_nan_on():
    def model(x, index, source):
        return [
            x.scatter_reduce(0, index, source, reduce, include_self=include_self)
            for reduce in ("sum", "prod", "mean", "amax", "amin")
            for include_self in (False, True)
        ]

    x, source = randn(3, 3), randn(4, 3)
    x[1, 0] = source[0, 1] = source[3, 0] = torch.nan
    source[1, 1] = torch.inf
    assert_converts_at((13, 16, 18), model, (x, tensor([[0, 1], [1, 1], [0, 2], [0, 1]]), source))


def test_selection_may_be_empty():
    def model(x):
        rows = x[x[:, 0] > 0]
        picked = x[:, x[0] > 0]
        return (
            rows.flip(0),
            rows.repeat(2, 2),
            functional.pad(rows, (1, 0, 2, 1), value=3),
            rows.tril(),
            rows.reshape(-1, 2, 2),
            picked.reshape(2, 2, picked.size(1)),
            rows[:, x[0] > 0].t().reshape(picked.size(1), 1, 1, rows.size(0)).flatten(1, 2),
            x.masked_scatter(x > 0, x[x > 0] * 2),
            (x > 0).nonzero(),
        )

    assert_converts_at((13, 20), model, (randn(4, 4),), (-torch.ones(4, 4),))


def test_dynamic_splits():
    def model(x, y):
        return *x.split(4), *x.chunk(2, 1), *x.tensor_split(3, 1), *y.split(y.size(0) // 2)

    dynamic = [{0: Dim.AUTO, 1: Dim.AUTO}, {0: 2 * Dim("half", max=9)}]
    others = (randn(11, 8), randn(4))
    assert_converts(
        model, randn(10, 7), randn(6), dynamic=dynamic, other_args=others, flags=UNCHECKED
    )


def test_slices_may_start_past_the_end():
    def model(x):
        kept = x[x > 0]
        return kept[3:], kept[3:6], kept[3:-1], kept[3:][2:]

    with_positives = [(torch.arange(9.0) - 8 + count,) for count in range(8)]
    for to in ("onnx", "pte"):
        assert_converts(model, torch.arange(9.0), other_args=with_positives, to=to)


def test_dynamic_rearrangements():
    def model(x):
        rows = x.size(0)
        return (
            x.roll((7, -9), (0, 1)),
            x.roll(rows // 2, 0),
            x.unfold(1, 2, 2),
            x.unfold(0, 3, 1),
            x.triu(rows - 3),
            x.repeat_interleave(rows, 1),
            x.repeat_interleave(torch.arange(rows) % 3, 0),
            torch.block_diag(x, x[0]),
            torch.eye(rows),
        )

    assert_converts(model, randn(4, 5), dynamic=True, other_args=(randn(9, 8),))


def test_dynamic_ranges():
    def model(x):
        n = x.size(0)
        return (
            torch.arange(n, 0, -2),
            torch.arange(0.5, n, 0.75),
            torch.arange(n, dtype=torch.float16),
            torch.linspace(x[0], x[1], 5),
            x.new_full((n, 2), n),
        )

    assert_converts(model, randn(4), dynamic=True, other_args=(randn(7),))


def test_integer_range_counts_before_it_rounds():
    def model():
        bounds = [(0, 1.5, 1), (0.5, 5, 1), (-2.5, 3, 1.5), (5, 0, -0.5)]
        return [torch.arange(*each, dtype=torch.int64) for each in bounds]

    assert_converts(model)


def test_negative_padding():
    def model(x):
        modes = ("constant", "reflect", "replicate", "circular")
        return [functional.pad(x, (-2, 3, 2, -1), mode) for mode in modes]

    assert_converts(model, randn(2, 5, 6), dynamic=True, other_args=(randn(3, 6, 8),))


def test_padding_by_dynamic_amount():
    def model(x):
        return functional.pad(x, (0, -x.size(1) % 4)), functional.pad(x, (x.size(0) - 4, 0))

    others = [(randn(3, 8),), (randn(2, 7),)]
    assert_converts(model, randn(3, 6), dynamic=True, other_args=others)


def test_zero_padding_takes_part_in_pooling():
    def model(x):
        y = functional.pad(x, (1, 1, 1, 1))
        z = functional.pad(x * 2, (1, 0, 1, 0))
        return functional.max_pool2d(y, 3), functional.avg_pool2d(z, 3, 1, 1, False, False)

    assert_converts(model, -1 - torch.rand(1, 2, 5, 5))


def test_windows():
    def model(x):
        makers = (torch.hann_window, torch.hamming_window, torch.blackman_window)
        makers += (torch.bartlett_window, torch.kaiser_window)
        plain = [x * make(7, periodic) for make in makers for periodic in (False, True)]
        return *plain, torch.hamming_window(7, True, 0.6, 0.3), torch.hann_window(1)

    assert_converts(model, randn(7))


def test_sizes_from_data():
    def model(x, counts):
        return x.repeat_interleave(counts), *torch.where(x > 0)

    others = (randn(3), tensor([4, 0, 0]))
    assert_converts(model, randn(3), tensor([0, 2, 1]), other_args=others)


def test_complex_elements_move():
    def model(x, index):
        z = torch.view_as_complex(x)
        moved = (
            z.flip(0).repeat(1, 2),
            functional.pad(z, (1, 2)).tril(),
            z[index, index],
            z.index_put((index,), z[0]),
            z.index_add(1, index, z[:, :2]),
            z.mH.resolve_conj(),
        )
        return [torch.view_as_real(each) for each in moved]

    assert_converts(model, randn(3, 4, 2), tensor([2, 0]))


def test_strides_that_leave_the_operand_are_refused():
    assert_refused(lambda x: x[1].as_strided((2,), (1,), 0), randn(2, 3), mentions="outside")


def refusal_of_damaged(model, args, damage):
    """Why `check` refuses once `damage` has rewritten the arguments of the model's last call."""
    program = torch.export.export(Fn(model), args)
    node = program.graph.output_node().prev
    node.args = damage(*node.args)
    torch.export.save(program, "damaged.pt2")
    done = run_pt2c("check", "damaged.pt2", "--target", "onnx")
    assert done.returncode == 1, done.stderr
    return done.stdout + done.stderr


def test_flattening_backwards_is_refused():
    text = refusal_of_damaged(lambda x: x.flatten(0, 1), (randn(2, 3, 4),), lambda x, *_: (x, 1, 0))
    assert "comes after the last" in text


def test_groups_of_two_batches_are_refused():
    args = randn(2, 8, 8).bfloat16(), randn(2, 8, 8).bfloat16(), tensor([4, 8]).int()
    text = refusal_of_damaged(
        lambda a, b, _: torch._grouped_mm(a, b), args, lambda a, b: (a, b, b.next)
    )
    assert "a single matrix" in text
