"""Writes data/aten_operators.txt: the schema and tags of each operator PyTorch registers."""

import importlib
from pathlib import Path
from typing import Any

import torch

# Importing these registers their operators.
PROVIDERS = (
    "torchvision",
    "torch.ao.quantization.fx._decomposed",
    "executorch.exir.passes.dim_order_ops_registry",
    "executorch.exir.passes.executorch_prim_ops_registry",
    "executorch.extension.pybindings.portable_lib",
    "executorch.kernels.quantized",
    "executorch.extension.llm.custom_ops.custom_ops",
    "torchao.quantization",
    "torch.onnx.ops",
    "transformers.integrations.moe",
)
NAMESPACES = {
    "aten",
    "dim_order_ops",
    "executorch_prim",
    "prims",
    "quantized_decomposed",
    "torchvision",
}
# Of these libraries, only what pt2c has a rule for or calls.
OPERATORS = {
    "llama::custom_sdpa",
    "onnx::Attention",
    "onnx::RotaryEmbedding",
    "torchao::choose_qparams_affine",
    "torchao::dequantize_affine",
    "torchao::quantize_affine",
    "transformers::grouped_mm_fallback",
}
TAGS = {
    "core",
    "inplace_view",
    "maybe_aliasing_or_mutating",
    "nondeterministic_seeded",
    "pointwise",
    "view_copy",
}
# TorchScript's builtins share the aten namespace, and take types that no exported graph holds.
SCRIPT_ONLY = ("Dict(", "Future(", "RRef(", "Await(", "__torch__", "t[]", "t(", "Any", "...")


def overload_of(schema: Any) -> Any:
    namespace, name = schema.name.split("::")
    packet = getattr(getattr(torch.ops, namespace), name)
    return getattr(packet, schema.overload_name or "default")


def is_exportable(schema: Any) -> bool:
    # These lists end in `t[]`, which otherwise marks TorchScript's generic list.
    text = str(schema).replace("int[]", "").replace("Int[]", "").replace("float[]", "")
    text = text[text.index("(") :]
    is_wanted = schema.name.split("::")[0] in NAMESPACES or schema.name in OPERATORS
    return is_wanted and not any(s in text for s in SCRIPT_ONLY)


def main() -> None:
    for provider in PROVIDERS:
        importlib.import_module(provider)
    rows = {}
    for schema in filter(is_exportable, torch._C._jit_get_all_schemas()):
        try:
            tags = sorted(TAGS & {tag.name for tag in overload_of(schema).tags})
        except AttributeError:  # Names such as __getitem__ resolve to Python's own attributes.
            continue
        rows[str(schema).split("(")[0]] = " @".join([str(schema), *tags])
    header = f"# torch {torch.__version__.split('+')[0]}; written by tools/{Path(__file__).name}"
    table = Path(__file__).parent.parent / "data/aten_operators.txt"
    table.write_text("\n".join([header, *sorted(rows.values())]) + "\n")


if __name__ == "__main__":
    main()
