"""One token through a Qwen3-MoE with 64 experts, 4 active: against Hugging Face's exporters"""

from collections.abc import Callable
from pathlib import Path

import torch
from converters import convert_with_peer, convert_with_pt2c
from runtimes import onnx_session
from worker import Worker

from bench.table import Table
from bench.timing import race, use_one_executorch_thread
from bench.workspace import Workspace

TOKEN = torch.tensor([[7]])
EXPORTERS = {".pt2": "Dynamo", ".onnx": "Onnx", ".pte": "Executorch"}


def _export(folder: Path, kind: str) -> torch.Tensor:
    """Gives eager PyTorch's logits."""
    from transformers import AutoConfig, AutoModelForCausalLM, exporters

    torch.manual_seed(0)
    sizes = {"hidden_size": 512, "moe_intermediate_size": 256, "vocab_size": 1000, "head_dim": 64}
    counts = {"num_experts": 64, "num_experts_per_tok": 4, "num_hidden_layers": 2}
    config = AutoConfig.for_model(
        "qwen3_moe", num_attention_heads=8, use_cache=False, **sizes, **counts
    )
    model = AutoModelForCausalLM.from_config(config).eval()
    logits: torch.Tensor = model(TOKEN).logits.detach()
    is_delegated = kind == "Executorch"
    if is_delegated:
        # That exporter fails beside ExecuTorch 1.6, so these are its steps.
        model.set_experts_implementation("batched_mm")
        kind = "Dynamo"
    exporter, settings = (getattr(exporters, kind + part)() for part in ("Exporter", "Config"))
    exporter.export(model, {"input_ids": TOKEN}, settings).save_pretrained(folder)
    if is_delegated:
        convert_with_peer(folder / "model.pt2", folder / "model.pte")
    return logits


def _loaded(path: Path) -> Callable[[], object]:
    if path.suffix == ".onnx":
        session = onnx_session(path)
        return lambda: session.run(None, {"input_ids": TOKEN.numpy()})[0]
    from executorch.runtime import Runtime

    use_one_executorch_thread()
    method = Runtime.get().load_program(path).load_method("forward")
    return lambda: method.execute([TOKEN])[0]


def run(workspace: Workspace) -> None:
    worker, table = (
        Worker(timeout=3600),
        Table({"pt2c (ms)": ".2f", "Exporter (ms)": ".2f", "pt2c / exporter": ".3f"}),
    )
    for suffix, kind in EXPORTERS.items():
        logits = worker.call(_export, workspace.scratch / kind, kind)
        if suffix == ".pt2":
            continue
        out = workspace.scratch / f"experts{suffix}"
        convert_with_pt2c(workspace.scratch / "Dynamo/model.pt2", out)
        calls = _loaded(out), _loaded(workspace.scratch / kind / f"model{suffix}")
        for call in calls:
            torch.testing.assert_close(torch.as_tensor(call()), logits, atol=1e-4, rtol=1e-3)
        ours, theirs, ratio = race(calls[0], calls[1], budget=3, least_rounds=20)
        table.add(suffix, ours * 1e3, theirs * 1e3, ratio)
