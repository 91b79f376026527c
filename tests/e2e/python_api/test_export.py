"""`pt2c.export`, held to scripts that were written for `torch.onnx.export`."""

import io
import re
import warnings
from pathlib import Path

import onnx
import pytest
import torch
from support import assert_computes, run
from torch import nn, randn
from torch.export import Dim

import pt2c

SCRIPTS = sorted(Path(__file__).with_name("onnx_export_scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_works_with_only_the_name_changed(script):
    source, count = re.subn(r"\btorch\.onnx\.export\(", "pt2c.export(", script.read_text())
    assert count == 1
    exec(compile(source, script, "exec"), {"pt2c": pt2c, "__name__": "__main__"})


class Difference(nn.Module):
    def forward(self, a, b):
        return a.sum(0) - 2 * b.sum(0)


def dimensions(program):
    inputs = program.model_proto.graph.input
    return [[d.dim_param or d.dim_value for d in v.type.tensor_type.shape.dim] for v in inputs]


def test_one_tensor_given_twice_is_two_inputs():
    x = randn(3, 2)
    pt2c.export(Difference(), (x, x), "out.onnx")
    assert_computes(Path("out.onnx"), Difference(), (randn(3, 2), randn(3, 2)))


def test_a_derived_dimension_keeps_its_name():
    half = Dim("half", max=8)
    shapes = {"a": {0: 2 * half}, "b": [half + 1, None]}
    program = pt2c.export(Difference(), (randn(6, 2), randn(4, 2)), dynamic_shapes=shapes)
    assert dimensions(program) == [["2*half", 2], ["half + 1", 2]]


def test_an_exported_program_goes_to_a_file_object():
    shapes = ({0: Dim("rows")}, None)
    exported = torch.export.export(Difference(), (randn(3, 2), randn(3, 2)), dynamic_shapes=shapes)
    buffer = io.BytesIO()
    program = pt2c.export(exported, f=buffer, dynamic_shapes=shapes, verify=True)
    assert dimensions(program) == [["rows", 2], [3, 2]]
    assert onnx.load_from_string(buffer.getvalue()) == program.model_proto


def test_the_older_exporter_means_evaluation_and_leaves_the_mode_as_it_was():
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout())
    pt2c.export(model, randn(3, 2), "out.onnx", dynamo=False)
    assert all(module.training for module in model.modules())
    assert_computes(Path("out.onnx"), model.eval(), (randn(3, 2),))


@pytest.mark.parametrize(
    ("options", "mentions"),
    [
        ({"export_params": False}, "cannot honour export_params=False"),
        ({"keep_initializers_as_inputs": True}, "cannot honour"),
        ({"training": torch.onnx.TrainingMode.TRAINING}, "cannot honour"),
        ({"custom_translation_table": {torch.ops.aten.add.Tensor: print}}, "custom_ops"),
        ({"opset_version": 11}, "13 to 23"),
        ({"input_names": ["x", "y", "z"]}, "no input 2"),
        ({"input_names": ["x"], "output_names": ["x"]}, "taken"),
        ({"dynamic_axes": {"c": [0]}}, "neither an input nor an output"),
        ({"dynamic_axes": {"a": [2]}}, "no axis 2"),
        ({"dynamic_axes": {"a": {0: "n"}, "b": {0: "n"}}}, "one name means one size"),
        ({"dynamic_axes": {"a": [0]}, "dynamic_shapes": (None, None)}, "only one"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(options, mentions):
    with pytest.raises(pt2c.Error, match=mentions):
        pt2c.export(Difference(), (randn(3, 2), randn(4, 2)), "out.onnx", **options)
    assert not list(Path().iterdir())


_library = torch.library.Library("export_test", "DEF")
_library.define("cube(Tensor x) -> Tensor")
_library.impl("cube", lambda x: x * x * x, "CompositeImplicitAutograd")


class WithoutRules(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        return torch.ops.aten.tanh_backward(torch.ops.export_test.cube(x), self.norm(x))


def test_only_operators_without_a_rule_are_decomposed():
    model, x = WithoutRules().eval(), randn(3, 4)
    assert len(pt2c.check(torch.export.export(model, (x,)), "onnx").unsupported) == 2
    with pytest.warns(pt2c.ConversionWarning, match="aten::tanh_backward, export_test::cube, so"):
        program = pt2c.export(model, (x,), "out.onnx", dynamic_axes={"x": {0: "rows"}})
    assert "aten::layer_norm" in pt2c.inspect(program.exported_program).operators
    assert dimensions(program) == [["rows", 4]]
    assert_computes(Path("out.onnx"), model, (randn(5, 4),))


def test_an_operator_that_nothing_decomposes_is_reported_as_the_user_wrote_it():
    class Spectrum(nn.Module):
        def forward(self, x):
            return torch.linalg.eigvals(x)

    with pytest.raises(pt2c.DoesNotFitError) as caught:
        pt2c.export(Spectrum(), (randn(2, 2),), "out.onnx")
    assert [each.op for each in caught.value.diagnostics] == ["aten::linalg_eigvals"]
    assert not list(Path().iterdir())


def test_the_result_holds_the_weights_as_they_were():
    model, x = nn.Linear(2, 2).eval(), randn(1, 2)
    with warnings.catch_warnings(action="error", category=pt2c.ConversionWarning):
        program = pt2c.export(model, (x,))
    expected = model(x).detach()
    model.weight.data.zero_()
    program.save("out.onnx")
    torch.testing.assert_close(torch.tensor(run(Path("out.onnx"), x.numpy())[0]), expected)


@pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])
def test_the_name_says_the_format(to):
    model, x = nn.Linear(3, 2), randn(4, 3)
    pt2c.export(model, (x,), f"out.{to}")
    assert_computes(Path(f"out.{to}"), model, (x,))


class SkipsOneRow(nn.Module):
    def forward(self, x):
        return x if x.shape[0] == 1 else x - x.mean(0)


def test_a_branch_on_a_size_of_one_is_not_lost():
    with pytest.warns(pt2c.ConversionWarning, match=r"x.shape\[0\] is 1"):
        pt2c.export(SkipsOneRow(), (randn(3, 2),), "out.onnx", dynamic_shapes=[{0: Dim.DYNAMIC}])
    assert_computes(Path("out.onnx"), SkipsOneRow(), (randn(2, 2),))
    with pytest.raises(Exception, match=">= 2"):
        run(Path("out.onnx"), randn(1, 2).numpy())


def test_a_model_without_such_a_branch_takes_a_size_of_one():
    model = nn.Linear(2, 2)
    with warnings.catch_warnings(action="error", category=pt2c.ConversionWarning):
        pt2c.export(model, (randn(3, 2),), "out.onnx", dynamic_shapes=[{0: Dim.DYNAMIC}])
    assert_computes(Path("out.onnx"), model, (randn(1, 2),))
