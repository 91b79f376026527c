"""Transformers in ONNX Runtime, on one thread: `--runtime onnxruntime` against the exporter's
model, as it is and after ONNX Runtime's optimiser for transformers"""

from converters import pt2c_program
from recording import load_runs

from bench.sections.latency import inference
from bench.table import Table
from bench.timing import execute, race
from bench.workspace import Workspace

# The optimiser's name for each model's kind.
KINDS = {
    "swin_t": "swin",
    "vit_base": "vit",
    "bert_base": "bert",
    "distilbert_dynamic": "bert",
    "gpt2": "gpt2",
    "llama_135m_dynamic": "gpt2",
    "qwen3_dynamic": "gpt2",
    "whisper_tiny": "bart",
    "wav2vec2": "bert",
    "clip": "clip",
    "nn_transformer": "bert",
}


def run(workspace: Workspace) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    table = Table(
        {"pt2c (ms)": ".2f", "/ exporter": ".3f", "/ optimiser": ".3f", "/ faster": ".3f"}
    )
    out, optimised = workspace.scratch / "model.onnx", workspace.scratch / "optimised.onnx"
    for entry, peer in workspace.with_peer(".onnx"):
        if entry.name not in KINDS:
            continue
        execute([pt2c_program(), "convert", entry.archive, "-o", out, "--runtime", "onnxruntime"])
        inputs = load_runs(entry.arrays)[0].inputs
        ours = inference(out, inputs)
        seconds, _, to_exporter = race(ours, inference(peer.path, inputs), 2, 4)
        optimize_model(str(peer.path), KINDS[entry.name], opt_level=0).save_model_to_file(
            str(optimised)
        )
        to_optimiser = race(ours, inference(optimised, inputs), 2, 4)[2]
        ratios = to_exporter, to_optimiser, max(to_exporter, to_optimiser)
        table.add(entry.name, seconds * 1e3, *ratios)
    table.add_geometric_mean()
