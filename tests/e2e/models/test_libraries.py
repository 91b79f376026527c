"""From inside the tools that people use: transformers, timm and Ultralytics."""

import copy
import importlib
from pathlib import Path

import onnx
import pytest
import timm
import torch
from coreai_runtime import use_apple_packages
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import (
    XNNPACKQuantizer,
    get_symmetric_quantization_config,
)
from generation import small_decoder
from support import assert_computes
from timm.utils.onnx import onnx_export
from torch import nn, randn
from torch.utils._pytree import tree_leaves
from transformers.exporters import (
    AutoHfExporter,
    DynamoConfig,
    DynamoExporter,
    ExportedModel,
    PT2EQuantizer,
)
from transformers.exporters.utils import decompose_for_generation

import pt2c


@pytest.mark.parametrize("name", ["Onnx", "Executorch", "LiteRt"])
def test_a_hugging_face_model_through_the_registered_back_end(name):
    config = getattr(importlib.import_module("pt2c.huggingface"), f"{name}Config")(dynamic=True)
    model = small_decoder("llama")
    prompt = {"input_ids": torch.randint(3, 128, (1, 5)), "attention_mask": torch.ones(1, 5).long()}
    exporter = AutoHfExporter.from_config(config)
    exporter.export_for_generation(model, dict(prompt), config).save_pretrained("exported")
    assert Path(f"exported/decode{exporter.program_suffix}").exists()
    runners = ExportedModel.from_pretrained("exported").runners

    longer = {"input_ids": torch.randint(3, 128, (1, 9)), "attention_mask": torch.ones(1, 9).long()}
    components = decompose_for_generation(model, longer)
    assert runners.keys() == components.keys() == {"prefill", "decode"}
    for phase, (module, inputs) in components.items():
        given = {name: inputs[name] for name in runners[phase].metadata.kwargs}
        got = runners[phase](**copy.deepcopy(given))
        with torch.no_grad():
            expected = module(**given)
        torch.testing.assert_close(tree_leaves(got), tree_leaves(expected), atol=1e-4, rtol=1e-3)


def test_a_sliding_window_is_exported_and_verified():
    backend = importlib.import_module("pt2c.huggingface")
    model = small_decoder("mistral", sliding_window=4)
    prompt = {"input_ids": torch.randint(3, 128, (1, 9)), "attention_mask": torch.ones(1, 9).long()}
    _, inputs = decompose_for_generation(model, prompt)["decode"]
    exported = backend.OnnxExporter().export(model, inputs, backend.OnnxConfig(dynamic=True))
    exported.save_pretrained("exported")

    program = DynamoExporter().export(model, inputs, DynamoConfig(dynamic=True)).program
    assert any("stride" in guard for guard in program._guards_code)
    assert pt2c.verify(program, "exported/model.onnx").ok


@pytest.mark.parametrize("name", ["Onnx", "Executorch", "LiteRt", "CoreAi"])
def test_a_quantiser_in_the_configuration(name):
    use_apple_packages()
    backend = importlib.import_module("pt2c.huggingface")
    model = small_decoder("llama", use_cache=False, initializer_range=0.02, intermediate_size=512)
    inputs = {"input_ids": torch.randint(3, 128, (1, 5))}
    int8 = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True))
    config = getattr(backend, f"{name}Config")(quantizer=PT2EQuantizer(int8, [inputs]))
    exported = getattr(backend, f"{name}Exporter")().export(model, inputs, config)
    files = [exported.program.path, *exported.program.path.glob("*")]
    assert sum(each.stat().st_size for each in files) < 2 * model.num_parameters()
    expected = model(**inputs).logits
    assert (exported(**inputs).logits - expected).norm() < 0.1 * expected.norm()


class Mistraced(nn.Linear):
    def forward(self, x):
        return {"y": super().forward(x) * (1.01 if torch.compiler.is_exporting() else 1)}


def test_a_model_that_transformers_traces_wrongly_is_refused():
    backend = importlib.import_module("pt2c.huggingface")
    with pytest.raises(pt2c.Error, match=r"traced Mistraced wrongly: in output\['y'\]"):
        backend.OnnxExporter().export(Mistraced(3, 2), {"x": randn(2, 3)}, backend.OnnxConfig())


@pytest.mark.parametrize("use_dynamo", [False, True])
def test_timm_exports_with_its_own_function(monkeypatch, use_dynamo):
    monkeypatch.setattr(torch.onnx, "export", pt2c.export)
    model = timm.create_model("test_efficientnet", exportable=True)
    onnx_export(
        model, "out.onnx", batch_size=1, use_dynamo=use_dynamo, optimize=False, check_forward=True
    )
    assert onnx.load("out.onnx").producer_name == "pt2c"
    assert_computes(Path("out.onnx"), model, (randn(3, 3, 160, 160),))


@pytest.mark.parametrize("dynamic", [False, True])
def test_ultralytics_exports_a_detector(monkeypatch, dynamic):
    monkeypatch.setattr(torch.onnx, "export", pt2c.export)
    for name, value in (
        ("YOLO_OFFLINE", "true"),
        ("YOLO_AUTOINSTALL", "false"),
        ("YOLO_CONFIG_DIR", Path.cwd()),
    ):
        monkeypatch.setenv(name, str(value))
    detector = importlib.import_module("ultralytics").YOLO("yolo11n.yaml")
    for norm in detector.model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 1.0
    with torch.no_grad():
        detector.model.train()(torch.rand(4, 3, 96, 96))  # Or every signal dies out.
    eager = copy.deepcopy(detector.model).eval()
    out = Path(detector.export(format="onnx", imgsz=64, dynamic=dynamic, simplify=False))
    assert onnx.load(out).producer_name == "pt2c"
    assert_computes(
        out,
        lambda x: eager(x)[0],
        (torch.rand(2, 3, 96, 64) if dynamic else torch.rand(1, 3, 64, 64),),
    )


def test_names_may_be_those_of_nodes_and_weights():
    model, x = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 2)).eval(), randn(2, 3)
    for taken, given in (("relu", "linear"), ("0.weight", "input"), ("linear_1", "relu")):
        pt2c.export(model, (x,), "out.onnx", input_names=[taken], output_names=[given])
        graph = onnx.load("out.onnx").graph
        assert (graph.input[0].name, graph.output[0].name) == (taken, given)
        assert_computes(Path("out.onnx"), model, (x,))


def test_the_equivalents_that_errors_give():
    model, x = nn.Linear(3, 2).eval(), randn(2, 3)
    with pytest.raises(pt2c.Error, match="functional_call"):
        pt2c.export(model, (x,), export_params=False)

    class Fed(nn.Module):
        def forward(self, x, weights):
            return torch.func.functional_call(model, weights, x)

    weights = {name: each * 2 for name, each in model.state_dict().items()}
    program = pt2c.export(Fed(), kwargs={"x": x, "weights": model.state_dict()})
    assert not program.model_proto.graph.initializer
    torch.testing.assert_close(
        program(x=x, weights=type(model.state_dict())(weights))[0], model(x) * 2
    )

    with pytest.raises(pt2c.Error, match="run_decompositions"):
        pt2c.export(model, (x,), custom_translation_table={torch.ops.aten.linear.default: print})
    table = {torch.ops.aten.linear.default: lambda x, weight, bias: x @ weight.T}
    replaced = pt2c.export(torch.export.export(model, (x,)).run_decompositions(table))
    torch.testing.assert_close(replaced(x)[0], model(x) - model.bias)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.image, self.gate = nn.Conv2d(3, 16, 3), nn.Conv2d(16, 16, 1)

    def forward(self, x):
        y = self.image(x).relu()
        return nn.functional.hardsigmoid(self.gate(y.mean((2, 3), keepdim=True))) * y


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (Gated, (1, 3, 9, 9)),
        (lambda: nn.Sequential(nn.Conv1d(1, 16, 3), nn.GroupNorm(16, 16)), (1, 1, 40)),
    ],
)
def test_opencv_reads_forms_that_it_is_particular_about(make, shape):
    model, x = make().eval(), randn(shape)
    pt2c.export(model, (x,), "out.onnx")
    net = importlib.import_module("cv2").dnn.readNetFromONNX("out.onnx")
    net.setInput(x.numpy())
    torch.testing.assert_close(torch.from_numpy(net.forward()), model(x), atol=1e-4, rtol=1e-4)
