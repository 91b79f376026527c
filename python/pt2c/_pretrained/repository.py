"""A pretrained model's files: its configuration, its model and its tokenizer or processor."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from huggingface_hub import errors as hub_errors

from pt2c._pretrained.checkpoint import stored_tensors
from pt2c._verify.text import first_line
from pt2c.errors import Error

_DOWNLOADED = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*model*.safetensors"]
_OTHER_FORMATS = ["onnx/*", "openvino/*", "original/*", "runs/*"]


def _download(name: str, with_code: bool) -> Path:
    patterns = _DOWNLOADED + ["*.py"] * with_code
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=patterns, ignore_patterns=_OTHER_FORMATS
            )
        )
    except hub_errors.GatedRepoError as error:
        raise Error(
            f"{name} is gated",
            "accept its terms on the Hugging Face hub, and log in with `hf auth login`",
        ) from error
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError) as error:
        raise Error(
            f"{name} is no folder, and no model on the Hugging Face hub",
            "check its spelling; for a private model, log in with `hf auth login`",
        ) from error
    except (hub_errors.HfHubHTTPError, OSError) as error:
        raise Error(
            f"cannot download {name}: {first_line(error.__cause__ or error)}",
            "check the network, or give a folder that has the model",
        ) from error


class Repository:
    def __init__(self, name: str, trust_remote_code: bool) -> None:
        self.name = name
        self.folder = Path(name) if Path(name).is_dir() else _download(name, trust_remote_code)
        self._trust = {"trust_remote_code": trust_remote_code}
        if not self.has("config.json"):
            raise Error(f"{name} has no config.json, and so is no model of transformers or timm")
        try:
            self.config: Any = transformers.AutoConfig.from_pretrained(self.folder, **self._trust)
        except (ValueError, OSError) as error:
            if "trust_remote_code" in str(error):
                raise Error(
                    f"{name} needs Python code from its repository",
                    "read that code, and pass --trust-remote-code to run it",
                ) from error
            raise Error(f"transformers cannot read {name}: {first_line(error)}") from error

    def has(self, *names: str) -> bool:
        return any((self.folder / name).exists() for name in names)

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text(encoding="utf-8-sig"))

    def _model_class(self) -> Any:
        if self.config.model_type == "timm_wrapper":
            return transformers.TimmWrapperForImageClassification
        name = (self.config.architectures or [""])[0]
        for reference in getattr(self.config, "auto_map", {}).values():
            if self._trust["trust_remote_code"] and str(reference).endswith(f".{name}"):
                utilities = transformers.dynamic_module_utils
                return utilities.get_class_from_dynamic_module(reference, self.folder)
        return getattr(transformers, name, None) or transformers.MODEL_MAPPING[type(self.config)]

    def load(self, with_weights: bool) -> Any:
        """In float32. Without weights, it has a `Stored` for each."""
        source: dict[str, Any] = {"pretrained_model_name_or_path": self.folder}
        if not with_weights:
            source = {
                "pretrained_model_name_or_path": None,
                "state_dict": stored_tensors(self.folder),
            }
        model, report = self._model_class().from_pretrained(
            **source,
            config=self.config,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
        self.unmatched = {*report["missing_keys"], *(each[0] for each in report["mismatched_keys"])}
        """The weights that the checkpoint lacks, or has in another shape. They are random."""
        if model.can_generate() and self.has("generation_config.json"):
            model.generation_config = transformers.GenerationConfig.from_pretrained(self.folder)
        return model.eval()

    @cached_property
    def tokenizer(self) -> Any:
        names = "tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt", "spiece.model"
        if not self.has(*names):
            return None
        return transformers.AutoTokenizer.from_pretrained(self.folder, **self._trust)

    def preprocessor(self, kind: str) -> Any:
        """What makes the input `kind` of images or of sound."""
        has_images = kind == "pixel_values"
        maker = transformers.AutoImageProcessor if has_images else transformers.AutoFeatureExtractor
        try:
            return maker.from_pretrained(self.folder, **self._trust)
        except (ValueError, OSError) as error:
            raise Error(
                f"{self.name} does not say how to make its input {kind}: {first_line(error)}",
                "save its processor into the same folder",
            ) from error
