"""Models that are called once: classifiers, detectors and embeddings."""

from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from pt2c._pretrained.inputs import TEXT, Preprocessing, Tensors
from pt2c._pretrained.repository import Repository
from pt2c._pretrained.tracing import Graph, up_to
from pt2c.errors import Error

_LARGEST_BATCH = 1024
_LONGEST_SOUND = 1 << 22


class Plain(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, **inputs: torch.Tensor) -> Tensors:
        outputs = self.model(**inputs)
        return {name: x for name, x in outputs.items() if isinstance(x, torch.Tensor)}


def _pooled(mode: str, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The modes of sentence-transformers."""
    weights = mask[..., None].to(states.dtype)
    places = torch.arange(1, mask.shape[1] + 1)[:, None] * weights
    if mode.startswith("cls"):
        return states[:, 0]
    if mode.startswith("max"):
        return states.masked_fill(weights == 0, -1e9).amax(1)
    if mode == "lasttoken":
        return (states * (places == places.amax(1, keepdim=True))).sum(1)
    if mode.startswith("weightedmean"):
        weights = places
    count = weights.sum(1).clamp(min=1e-9)
    return (states * weights).sum(1) / (count.sqrt() if "sqrt" in mode else count)


class _Normalize(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(x, dim=1)


def _dense(repository: Repository, folder: str) -> nn.Module:
    config = repository.read_json(f"{folder}/config.json")
    layer = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    tensors = load_file(repository.folder / folder / "model.safetensors")
    layer.load_state_dict({name.removeprefix("linear."): x for name, x in tensors.items()})
    return nn.Sequential(layer, getattr(nn, config["activation_function"].rpartition(".")[2])())


class SentenceEmbedding(nn.Module):
    """The steps that a model of sentence-transformers lists in its modules.json."""

    _MODES = "cls_token max_tokens mean_tokens mean_sqrt_len_tokens weightedmean_tokens lasttoken"

    def __init__(self, model: Any, repository: Repository) -> None:
        super().__init__()
        self.model, self.head = model.base_model, nn.Sequential()
        for step in repository.read_json("modules.json")[1:]:
            kind = step["type"].rpartition(".")[2]
            if kind == "Pooling":
                config = repository.read_json(f"{step['path']}/config.json")
                flagged = [m for m in self._MODES.split() if config.get(f"pooling_mode_{m}")]
                named = config.get("pooling_mode") or flagged
                self._modes = [named] if isinstance(named, str) else named
            elif kind in ("Dense", "Normalize"):
                self.head.append(
                    _dense(repository, step["path"]) if kind == "Dense" else _Normalize()
                )
            else:
                raise Error(f"pt2c does not know the step {step['type']} of {repository.name}")

    def forward(self, **inputs: torch.Tensor) -> Tensors:
        states = self.model(**inputs).last_hidden_state
        pooled = [_pooled(mode, states, inputs["attention_mask"]) for mode in self._modes]
        return {"sentence_embedding": self.head(torch.cat(pooled, 1))}


def module_for(model: Any, repository: Repository) -> nn.Module:
    return SentenceEmbedding(model, repository) if repository.has("modules.json") else Plain(model)


def padded(inputs: Tensors, length: int) -> Tensors:
    """The mask hides the zeros."""
    return {name: nn.functional.pad(x, (0, length - x.shape[1])) for name, x in inputs.items()}


def graph_of(
    module: nn.Module, source: Preprocessing, context: int, is_static: bool, has_batch: bool
) -> Graph:
    """An image keeps the size that the processor gives a square one."""
    has_batch = has_batch and not is_static
    inputs = source.example(batch=2 if has_batch else 1)
    if is_static and source.kind == TEXT:
        return Graph(module, padded(inputs, context), from_sample=lambda x: padded(x, context))
    sizes = {0: up_to(_LARGEST_BATCH)} if has_batch else {}
    if not is_static and source.kind in (TEXT, "input_values"):
        sizes[1] = up_to(context if source.kind == TEXT else _LONGEST_SOUND)
    return Graph(module, inputs, dict.fromkeys(inputs, sizes) if sizes else {})
