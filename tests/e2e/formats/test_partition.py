"""A sample of what `python -m neutron` checks in full, and what `convert` makes of no-ops."""

import numpy as np
import pytest
import torch
from neutron import agreement, conversion, no_ops
from neutron.graphs import q
from support import convert, run, run_pt2c, save


@pytest.mark.parametrize("name", ["pool1d/max_pool", "split/residual", "alone/mul_by_wrapping_one"])
def test_a_case_agrees_with_upstream_or_shows_its_defect(name):
    assert agreement.check_case(name) == []


def test_a_model_from_the_quantiser_partitions_and_converts():
    assert agreement.check_model("unet")[1] == []
    for suffix in (".onnx", ".pte"):
        assert conversion.check_model("unet", suffix)[1] == []


def test_proofs_agree_with_eager_pytorch():
    count, wrong = no_ops.check_batch(0)
    assert wrong == []
    assert 20 < count < 80


def test_nodes_in_a_no_grad_region_are_partitioned():
    def model(x):
        with torch.no_grad():
            return q(q(x).tanh())

    archive = save(model, [torch.randn(4)])
    assert "wrap_with_set_grad_enabled" in run_pt2c("inspect", archive).stdout
    assert agreement.partition(archive)["totals"]["npu_nodes"] == 1


def test_each_command_lints_the_nodes_in_a_no_grad_region():
    def model(x):
        with torch.no_grad():
            return q(q(x), 0.5)

    archive = save(model, [torch.randn(4)])
    assert "W0602" in run_pt2c("partition", archive, "--target", "neutron").stdout
    assert "W0602" in run_pt2c("check", archive).stdout
    assert "W0602" in run_pt2c("convert", archive, "-o", archive.with_suffix(".onnx")).stderr


@pytest.mark.parametrize(("channels", "is_proved"), [(4, True), (2**18, False)])
def test_a_proof_by_value_gives_up_before_it_takes_hours(channels, is_proved):
    slopes = torch.linspace(0.1, 0.9, channels)
    archive = save(
        lambda x: torch.prelu(q(x, zero=-(2**15), dtype=torch.int16), slopes),
        [torch.randn(1, channels)],
    )
    nodes = agreement.partition(archive)["nodes"]
    assert next(node["no_op"] for node in nodes if node["name"] == "prelu") == is_proved


@pytest.mark.parametrize("suffix", [".onnx", ".pte"])
def test_convert_keeps_a_no_op_that_changes_bits(suffix):
    def model(x):
        return x + 0, q(q(x).view(2, 2), 0.5)

    x = torch.tensor([-0.0, 0.3, -1.1, 2.0])
    archive = save(model, [x])
    proved = {node["name"] for node in agreement.partition(archive)["nodes"] if node["no_op"]}
    assert proved == {"add", "view"}
    results = run(convert(archive, archive.with_suffix(suffix)), x.numpy())
    for ours, theirs in zip(results, model(x), strict=True):
        assert np.array_equal(ours.view(np.int32), theirs.numpy().view(np.int32))
