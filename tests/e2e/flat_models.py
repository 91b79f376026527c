"""Looks into .tflite files, and runs them where an NPU's user would."""

import sys
from collections import Counter

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from runtimes import load_tflite
from support import output_of
from torch import nn

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
qd = torch.ops.quantized_decomposed


def operators_in(path):
    """Of the first subgraph: each builtin's name, its version, and the name of its result."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph, codes = model.subgraphs[0], model.operatorCodes
    return [
        (
            _NAMES[
                max(codes[op.opcodeIndex].builtinCode, codes[op.opcodeIndex].deprecatedBuiltinCode)
            ],
            codes[op.opcodeIndex].version,
            graph.tensors[op.outputs[0]].name.decode() if len(op.outputs) else "",
        )
        for op in graph.operators
    ]


def builtins_in(path):
    return Counter(name for name, _, _ in operators_in(path))


def compiled_by_vela(path, npu):
    configuration = {"ethos-u55": 128, "ethos-u65": 256, "ethos-u85": 256}[npu]
    options = "--accelerator-config", f"{npu}-{configuration}", "--output-dir", path.parent / npu
    output_of(sys.executable, "-m", "ethosu.vela", path, *options)
    return path.parent / npu / f"{path.stem}_vela.tflite"


def run_on_micro(path, inputs):
    from tflite_micro.python.tflite_micro import runtime

    model = runtime.Interpreter.from_file(str(path), arena_size=1 << 24)
    for position, array in enumerate(inputs):
        model.set_input(array, position)
    model.invoke()
    return [np.array(model.get_output(0))]


RUNTIMES = {
    "default": lambda path, inputs: load_tflite(path)(inputs),
    "reference": lambda path, inputs: load_tflite(path, "BUILTIN_REF")(inputs),
    "micro": run_on_micro,
}


def qdq(x, scale=0.05, zero=0, dtype=torch.int8):
    arguments = scale, zero, torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype
    return qd.dequantize_per_tensor(qd.quantize_per_tensor(x, *arguments), *arguments)


class Layer(nn.Module):
    """A function of an input, a bias and int8 weights with a scale for each output channel."""

    def __init__(self, function, *shape, axis=0, largest=127, **options):
        super().__init__()
        self.function, self.axis, self.options = function, axis, options
        self.codes = nn.Buffer(torch.randint(-largest, largest + 1, shape, dtype=torch.int8))
        self.scales = nn.Buffer((torch.rand(shape[axis]) + 1) * 0.01 / self.codes[0].numel() ** 0.5)
        self.bias = nn.Buffer(torch.randn(shape[axis]))

    def forward(self, x):
        weight = qd.dequantize_per_channel(
            self.codes, self.scales, None, self.axis, -127, 127, torch.int8
        )
        return self.function(x, weight, self.bias, **self.options)


class OnCodes(nn.Module):
    """One operator between quantisations."""

    def __init__(self, function, step=0.04, zero=-9, dtype=torch.int8):
        super().__init__()
        finer = 1 if dtype == torch.int8 else 128
        self.function, self.dtype = function, dtype
        self.step, self.zero = step / finer, zero * (finer == 1)
        self.given = [(0.05 / finer, 3 * (finer == 1)), (0.03 / finer, 0)]

    def forward(self, *inputs):
        values = [qdq(x, *given, self.dtype) for x, given in zip(inputs, self.given, strict=False)]
        return qdq(self.function(*values), self.step, self.zero, self.dtype)
