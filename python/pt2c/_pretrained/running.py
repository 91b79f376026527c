"""Runs what `export` wrote, by the conventions of docs/export.md."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from pt2c._pretrained.decoders import SOURCE_MASK
from pt2c._pretrained.encoders import padded
from pt2c._pretrained.inputs import TEXT, Tensors
from pt2c._verify.runtimes import DEVICE, QUANTIZED, load_pte, narrowed, run_session

Call = Callable[[Tensors], list[torch.Tensor]]


class Methods:
    """The methods of an exported file, loaded together so that they share their state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._shared: dict[str, Any] = {}
        self.session: Any = None
        self.marks: Any = {}
        """The names of the options that the file says it was converted with."""

    def open(self, name: str = "") -> Call:
        openers = {".onnx": self._onnx, ".pte": self._pte, ".tflite": self._litert}
        return openers.get(self._path.suffix, self._coreai)(name)

    def is_lossy(self) -> bool:
        return QUANTIZED in self.marks or DEVICE in self.marks

    def _onnx(self, name: str) -> Call:
        import onnxruntime

        path = self._path.with_suffix(".encoder.onnx") if name == "encode" else self._path
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        session = self.session = onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"]
        )
        self.marks = session.get_modelmeta().custom_metadata_map
        names = [each.name for each in session.get_inputs()]
        return lambda x: list(
            run_session(session, dict(zip(names, x.values(), strict=True))).values()
        )

    def _pte(self, name: str) -> Call:
        program = self._shared.get("program") or self._shared.setdefault(
            "program", load_pte(self._path)
        )
        self.marks = program.method_names
        method = program.load_method(name or "forward")
        return lambda x: [y.clone() for y in method.execute([v.contiguous() for v in x.values()])]

    def _litert(self, name: str) -> Call:
        from pt2c._verify.litert import Signature

        signature = Signature(self._path, name or "serving_default", self._shared.get("first"))
        self._shared.setdefault("first", signature)
        self.marks = signature.metadata
        convert = narrowed if DEVICE in self.marks else torch.as_tensor
        return lambda x: list(
            signature.run(
                dict(zip(signature.inputs, map(convert, x.values()), strict=True))
            ).values()
        )

    def _coreai(self, name: str) -> Call:
        from pt2c._verify.coreai import Function, marks_of

        function = Function(self._path, name or "main", self._shared)
        self.marks = marks_of(self._path)
        return lambda x: list(
            function.run(dict(zip(function.inputs, x.values(), strict=True))).values()
        )


class Generator:
    """Feeds tokens to an exported language model."""

    def __init__(self, path: Path) -> None:
        self.description = json.loads(path.with_name("pt2c.json").read_text(encoding="utf-8"))
        self.methods = Methods(path)
        self._context: int = self.description["context_length"]
        self._chunk: int | None = self.description.get("prefill_length")
        has_encoder = bool(self.description["start_token_ids"])
        self._encode = self.methods.open("encode") if has_encoder else None
        self._prefill = self.methods.open("prefill") if self._chunk else None
        self._decode = self.methods.open("decode" if self._chunk or has_encoder else "")
        self.start({})

    def start(self, source: Tensors) -> None:
        """Begins a new text. `source` has the inputs of the encoder, if there is one."""
        self._tokens: list[int] = []
        self._past: list[torch.Tensor] = []
        self._source: Tensors = {}
        if self._encode and source:
            is_padded = self._chunk and TEXT in source
            source = padded(source, self._context) if is_padded else source
            self._source = {f"cross_{i}": x for i, x in enumerate(self._encode(source))}
            if is_padded:
                self._source[SOURCE_MASK] = source["attention_mask"]

    def feed(self, tokens: list[int]) -> torch.Tensor:
        """Gives the logits of the token after these."""
        start = len(self._tokens)
        self._tokens += tokens
        if self.methods.session is not None:
            return self._without_state(start).flatten()
        if not (self._prefill and self._chunk):
            return self._at(self._decode, start, tokens)
        last = len(self._tokens) - 1
        # The next tokens overwrite the padding, which must stay within the context.
        while start < last and start + self._chunk <= self._context:
            chunk = self._tokens[start:last][: self._chunk]
            self._at(self._prefill, start, chunk + [0] * (self._chunk - len(chunk)))
            start += len(chunk)
        for position in range(start, last):
            self._at(self._decode, position, self._tokens[position : position + 1])
        return self._at(self._decode, last, self._tokens[last:])

    def _at(self, method: Call, position: int, tokens: list[int]) -> torch.Tensor:
        inputs = {TEXT: torch.tensor([tokens]), "input_pos": torch.tensor([position])}
        return method(inputs | self._source)[0].flatten()

    def _without_state(self, start: int) -> torch.Tensor:
        ids, count = torch.tensor([self._tokens]), len(self._tokens)
        if self.description["cache"] == "none":
            last = {"last_pos": torch.tensor([count - 1])}
            return self._decode(padded({TEXT: ids}, self._context) | last)[0]
        known = {
            TEXT: ids[:, start:],
            "attention_mask": torch.ones_like(ids),
            "position_ids": torch.arange(start, count)[None],
        }
        slots = self.methods.session.get_inputs()
        past = self._past or [
            torch.zeros(1, each.shape[1], 0, each.shape[3])
            for each in slots
            if each.name.startswith("past")
        ]
        inputs = {each.name: known[each.name] for each in slots if each.name in known}
        inputs |= {f"past_{i}": x for i, x in enumerate(past)}
        logits, *self._past = self._decode(inputs | self._source)
        return logits
