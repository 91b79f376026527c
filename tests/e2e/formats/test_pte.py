"""ExecuTorch programs: state, control flow, sizes, files, and the kernels that are at fault."""

import copy
import json
from pathlib import Path

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from executorch.exir import schema
from executorch.exir._serialize._cord import Cord
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.extension.flat_tensor.serialize.serialize import FlatTensorSerializer
from executorch.runtime import Runtime
from runtimes import load_executorch_kernels
from support import assert_computes, assert_converts, assert_refused, convert, run_pt2c, save
from torch import nn, randn, tensor
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim
from torch.utils._pytree import tree_leaves

NAN, INF = float("nan"), float("inf")


def plan_of(path):
    return deserialize_pte_binary(path.read_bytes()).program.execution_plan[0]


@pytest.fixture(autouse=True)
def _upstream_reads_every_file(tmp_path):
    yield
    for path in tmp_path.rglob("*.pte"):
        assert plan_of(path).name == "forward"
    for path in tmp_path.rglob("*.ptd"):
        assert FlatTensorSerializer().deserialize(Cord(path.read_bytes())).named_data


PORTABLE = ("--delegate", "none")


def compiled(model, *args, dynamic=None, flags=()):
    archive = save(model, args, dynamic)
    return convert(archive, archive.with_suffix(".pte"), *flags)


def loaded(path, **options):
    load_executorch_kernels()
    return Runtime.get().load_program(path, **options).load_method("forward")


def assert_calls_agree(path, model, *calls, exactly=False):
    """All calls go to one loaded method."""
    method, eager = loaded(path), copy.deepcopy(model)
    tolerances = {"rtol": 0, "atol": 0} if exactly else {}
    for args in calls:
        with torch.no_grad():
            expected = tree_leaves(eager(*args))
        torch.testing.assert_close(method.execute(args), expected, equal_nan=True, **tolerances)


def assert_agrees(model, *calls, dynamic=None, exactly=False):
    archive = save(model, calls[0], dynamic)
    for flags in ((), PORTABLE):
        out = convert(archive, archive.with_suffix(".pte"), *flags)
        assert_calls_agree(out, model, *calls, exactly=exactly)


def small_model():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4)), randn(3, 8)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", randn(4, 3))
        self.register_buffer("step", tensor([1]))
        self.register_buffer("a", randn(3))
        self.register_buffer("b", randn(3))

    def forward(self, x):
        old = self.a.clone()
        self.a.copy_(self.b)
        self.b.copy_(old)
        self.rows.index_copy_(0, self.step, x)
        self.step.add_(1)
        return self.rows.sum(0), old.view(1, 3)


def test_state_starts_as_saved_and_lasts_from_call_to_call():
    assert_agrees(Stateful(), *[(randn(1, 3),) for _ in range(3)])


def test_a_mutated_input_is_returned_first():
    x = randn(3)
    results = loaded(compiled(lambda x: x.add_(1) * 2, x)).execute([x])
    torch.testing.assert_close(results, [x + 1, (x + 1) * 2])


def test_python_scalars_cross_as_the_runtimes_own():
    class Scalars(nn.Module):
        def forward(self, x, factor):
            return x * factor, x.shape[0] + 1, None, torch.ones(2)

    shapes = ({0: Dim("n", max=9)}, None)
    torch.export.save(torch.export.export(Scalars(), (randn(3), 2), dynamic_shapes=shapes), "m.pt2")
    x = randn(5)
    results = loaded(convert(Path("m.pt2"), Path("m.pte"))).execute([x, 2])
    assert results[1:3] == [6, None]
    torch.testing.assert_close(results, [x * 2, 6, None, torch.ones(2)])


def test_cond_takes_both_branches():
    def choose(x):
        return torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.flip(0) * 2, (x,))

    assert_agrees(choose, (torch.ones(4),), (-torch.rand(6),), (torch.rand(3),), dynamic=[(0,)])


def test_while_loop_swaps_what_it_carries_and_may_not_run():
    def fibonacci(n, a, b, gain):
        def body(i, a, b):
            return i - 1, b.clone(), (a + b * gain).tanh().exp()

        return torch.while_loop(lambda i, a, b: i > 0, body, (n, a, b))

    assert_agrees(fibonacci, *[(tensor(n), randn(3), randn(3), randn(3)) for n in (4, 0, 3)])


def test_map_and_scan_stack_dynamic_rows():
    def rows(xs, start):
        last, sums = scan(lambda total, x: (total + x, total * x), start, xs)
        return last, sums.flatten(), map_rows(lambda x, y: x.cos() + y, xs, start)

    width = Dim("width", min=2, max=9)
    dynamic = [{0: Dim("count", min=2, max=9), 1: width}, {0: width}]
    assert_agrees(rows, (randn(4, 3), randn(3)), (randn(2, 7), randn(7)), dynamic=dynamic)


def positive_halves(x):
    return x[x > 0], F.pad(x, (0, 3))[:, ::2].flatten() * (x.shape[1] % 3)


def test_an_unbounded_dimension_needs_max_dim():
    dynamic = [{1: Dim.DYNAMIC}]
    text = assert_refused(
        positive_halves, randn(2, 5), dynamic=dynamic, to="pte", mentions="--max-dim args_0:1=N"
    )
    assert text.count("error[E0310]") == 1
    archive = save(positive_halves, [randn(2, 5)], dynamic)
    summary = json.loads(run_pt2c("inspect", archive, "--format", "json").stdout)
    by_axis = convert(archive, Path("axis.pte"), "--max-dim", "args_0:1=40")
    symbol = summary["dimensions"][0]["symbol"]
    by_name = convert(archive, Path("name.pte"), "--max-dim", f"{symbol}=40")
    assert by_axis.read_bytes() == by_name.read_bytes()
    assert_calls_agree(by_axis, positive_halves, (torch.ones(2, 39),), (-torch.ones(2, 3),))
    with pytest.raises(RuntimeError, match=r"set_inputs|resize"):
        loaded(by_axis).execute([randn(2, 41)])
    for wrong in ("args_0:1", "args_0:1=many", "args_0:1=0", "args_0:0=9", "args_0:2=9", "y:1=9"):
        done = run_pt2c("convert", archive, "-o", "wrong.pte", "--max-dim", wrong)
        assert (done.returncode, "--max-dim" in done.stderr) == (2, True), wrong


def test_external_weights_pair_only_with_their_program():
    (model, x), (other, _) = small_model(), small_model()
    ours, theirs = (compiled(m, x, flags=("--weights", "external")) for m in (model, other))
    (y,) = loaded(ours, data_path=ours.with_suffix(".ptd")).execute([x])
    torch.testing.assert_close(y, model(x))
    with pytest.raises(RuntimeError, match=r"Failed to load method|Failed to get method"):
        loaded(ours, data_path=theirs.with_suffix(".ptd"))


def test_a_failed_write_leaves_nothing():
    model, x = small_model()
    archive = save(model, [x])
    (archive.parent / "taken.pte").mkdir()
    for flags in (("--weights", "external"), ("--weights", "link"), ()):
        assert (
            run_pt2c("convert", archive, "-o", archive.parent / "taken.pte", *flags).returncode == 2
        )
    (archive.parent / "taken.pte").rmdir()
    assert list(archive.parent.iterdir()) == [archive]


def test_tied_weights_are_stored_once_and_bytes_repeat():
    model = nn.Sequential(nn.Embedding(512, 256), nn.Linear(256, 512, bias=False))
    model[1].weight = model[0].weight
    out = compiled(model, tensor([1, 5]))
    assert out.stat().st_size < 1.1 * model[0].weight.nbytes
    assert convert(out.with_suffix(".pt2"), Path("again.pte")).read_bytes() == out.read_bytes()
    assert_computes(out, model, (tensor([1, 5]),))


def test_instructions_name_the_archives_nodes_and_views_need_none():
    (chain,) = plan_of(compiled(lambda x: x.view(6).sin().view(3, 2).cos(), randn(2, 3))).chains
    assert [trace.items[0].name for trace in chain.stacktrace] == ["sin", "cos"]
    assert len(chain.instructions) == 2


def test_integer_weights_stay_integers():
    class Dequantize(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("codes", torch.randint(-99, 99, (7, 5), dtype=torch.int8))

        def forward(self, x):
            dequantize = torch.ops.quantized_decomposed.dequantize_per_tensor
            return x * dequantize(self.codes, 0.1, 2, -128, 127, torch.int8)

    tensors = [
        value.val for value in plan_of(compiled(Dequantize(), randn(5), flags=PORTABLE)).values
    ]
    stored = [t for t in tensors if isinstance(t, schema.Tensor) and t.data_buffer_idx]
    assert [t.scalar_type.name for t in stored] == ["CHAR"]


def needed_kernels(archive):
    return run_pt2c("check", archive, "--target", "executorch", "--list-kernels", *PORTABLE).stdout


def test_kernel_lists_round_trip_and_steer_lowering():
    model, x = small_model()
    archive = save(model, [x])
    needed = run_pt2c(
        "check", archive, "--target", "executorch", "--list-kernels", *PORTABLE
    ).stdout
    assert needed == "aten::add.out,aten::mm.out,aten::relu.out\n"
    assert run_pt2c("convert", archive, "-o", "m.pte", "--list-kernels", *PORTABLE).stdout == needed
    kernels = Path("kernels.txt")

    def with_kernels(text):
        kernels.write_bytes(text)
        return run_pt2c("convert", archive, "-o", "m.pte", "--kernels", kernels, "--list-kernels")

    assert with_kernels(needed.encode()).stdout == needed
    assert with_kernels(b"# ours\r" + needed.encode()).stdout == needed
    edited = b"\xef\xbb\xbfaten::add.out\r\n\r\n# ours\r\n aten::mm.out, aten::maximum.out\r\n"
    assert with_kernels(edited).stdout == "aten::add.out,aten::maximum.out,aten::mm.out\n"
    assert_computes(Path("m.pte"), model, (x,))
    done = with_kernels(b"aten::add.out\naten::relu.out\n")
    assert (done.returncode, "aten::mm.out" in done.stderr) == (1, True)
    assert (
        run_pt2c("check", archive, "--target", "executorch", "--kernels", kernels).returncode == 1
    )
    done = with_kernels(b"aten::add.out\nrelu\n")
    assert (done.returncode, "kernels.txt:2" in done.stderr) == (2, True)


def test_the_listed_kernels_are_enough_where_views_and_transposes_need_none():
    model, x = nn.Sequential(nn.Flatten(), nn.Linear(128, 64), nn.ReLU()), randn(2, 8, 16)
    archive = save(model, [x])
    needed = run_pt2c(
        "check", archive, "--target", "executorch", "--list-kernels", *PORTABLE
    ).stdout
    Path("kernels.txt").write_text(needed)
    listed = convert(archive, Path("listed.pte"), "--kernels", "kernels.txt")
    assert listed.read_bytes() == convert(archive, Path("stock.pte"), *PORTABLE).read_bytes()


def test_inspect_prints_the_edge_graph():
    archive = save(lambda x: x.t().double(), [randn(2, 3)])
    graph = run_pt2c("inspect", archive, "--graph", "--target", "edge").stdout
    assert "aten::permute_copy" in graph
    assert "dim_order_ops::_to_dim_order_copy" in graph


def test_a_complex_input():
    z, other = randn(3, 2, dtype=torch.complex64), randn(5, 2, dtype=torch.complex64)
    assert_converts(lambda z: (z * z, z.abs()), z, dynamic=[(0,)], other_args=(other,), to="pte")


def test_faults_of_the_kernels_do_not_show():
    def awkward(big, whole, image):
        return (
            big.sum(0),
            torch.div(big, 3, rounding_mode="trunc"),
            torch.fmod(big, 7),
            big**3,
            whole / 49,
            whole / 41,
            *F.max_pool2d(image, 2, return_indices=True),
            torch.ops.quantized_decomposed.quantize_per_tensor(
                image.nan_to_num(0, INF), 0.5, 0, -128, 127, torch.int8
            ),
        )

    big = tensor([2**60 + 1, -(2**58) - 5, 2**24 + 1])
    image = tensor([[[1.0, NAN, 3, INF], [NAN, 2, 5, 4]]])
    assert_agrees(awkward, (big, torch.arange(100.0).view(50, 2), image), exactly=True)


def test_norms_survive_a_large_mean_and_sums_a_large_count():
    def statistics(x, one):
        many = one.expand(4500, 4500)
        return F.layer_norm(x, [16]), F.group_norm(x, 2), many.sum(), many.mean()

    args = randn(2, 4, 16) + 1000, torch.ones(1)
    for flags in ((), PORTABLE):
        assert_computes(compiled(statistics, *args, flags=flags), statistics, args)


def test_a_selection_may_turn_out_empty():
    def summarise(x):
        rows = x[x[:, 0] > 0]
        torch._check(rows.shape[0] >= 0)
        batch = rows.expand(2, -1, -1)
        return (
            *(rows.amax(1), rows.argmin(1), rows.sum(0), rows.mean(1), rows.any(0), rows.prod(1)),
            *(rows.softmax(1), rows.cumsum(0), rows.sort(1).values, F.layer_norm(rows, [3])),
            *(batch.mT @ batch, rows.t() @ rows, rows / 3, rows + x[0], rows[:, 1], rows[:, 1:]),
            *(
                torch.cat([rows, x]),
                F.pad(rows, (1, 1, 1, 0)),
                rows[:, tensor([2, 0])],
                rows.flip(0),
            ),
        )

    assert_agrees(summarise, (randn(5, 3),), (-torch.rand(5, 3),), (torch.rand(5, 3),))


def test_volumes_are_convolved_frame_by_frame():
    model = nn.Sequential(
        nn.Conv3d(2, 4, (3, 2, 2), (2, 1, 1), (1, 0, 1), (2, 1, 1), groups=2),
        nn.ConvTranspose3d(4, 3, (3, 1, 2), (2, 1, 2), (1, 0, 0), (1, 0, 1), dilation=(2, 1, 1)),
    )
    assert_agrees(model, (randn(2, 2, 9, 4, 4),), (randn(3, 2, 12, 4, 4),), dynamic=[(0, 2)])


def test_a_fractional_scale_keeps_its_bound():
    model = nn.Upsample(scale_factor=1.7, mode="bilinear")
    assert_agrees(model, (randn(1, 1, 6, 5),), (randn(1, 1, 64, 5),), dynamic=[(2,)])
