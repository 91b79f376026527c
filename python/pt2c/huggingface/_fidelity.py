"""transformers rewrites some layers so that they can be traced, and not always rightly."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree
from transformers.exporters.exporter_dynamo import is_cache_object, patch_model_config
from transformers.exporters.utils import prepare_for_export

from pt2c._verify.comparing import compare
from pt2c._verify.inputs import flatten_call
from pt2c._verify.original import Original
from pt2c.errors import Error


def _tensors(outputs: Any) -> dict[str, torch.Tensor]:
    """Without caches: a traced one keeps the tokens that have left a sliding window."""
    leaves, _ = pytree.tree_flatten_with_path(outputs, is_leaf=is_cache_object)
    return {pytree.keystr(path): each.clone() for path, each in leaves if torch.is_tensor(each)}


def require_eager_results(program: ExportedProgram, model: Any, given: Mapping[str, Any]) -> None:
    model, inputs, flags = prepare_for_export(model, dict(given))
    traced = Original(program)

    def results_of(call: Callable[[], Any]) -> dict[str, torch.Tensor]:
        # Both calls draw the same random numbers, and start from the same buffers.
        with torch.no_grad(), torch.random.fork_rng(), patch_model_config(model, flags):
            results = _tensors(call())
        traced.reset()
        return results

    leaves, nesting = flatten_call(program, (), dict(inputs)), program.call_spec.out_spec
    got = results_of(lambda: pytree.tree_unflatten(traced.call(leaves).outputs, nesting))
    wanted = results_of(lambda: model(**copy.deepcopy(inputs)))
    tolerance = traced.tolerance()
    for name, want in wanted.items():
        if why := compare(name, got[name], want, tolerance).mismatch:
            raise Error(
                f"transformers traced {type(model).__name__} wrongly: in output{name}, {why}",
                "the fault is in transformers.exporters, so try another version of transformers",
            )
