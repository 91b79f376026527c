"""Writes data/executorch_kernels.txt: the kernels that pt2c calls, and the dtypes they really take.

Nothing in the wheel lists those dtypes, so each kernel is run in the installed runtime, once for
each dtype. A dtype counts if the results are those of eager PyTorch.
"""

import importlib
import multiprocessing
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from executorch.exir import schema
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary
from executorch.exir.tensor import scalar_type_enum
from executorch.runtime import Runtime
from torch import Tensor
from torch.utils._pytree import tree_leaves

# Importing these registers their operators and kernels.
PROVIDERS = (
    "torch.ao.quantization.fx._decomposed",
    "executorch.exir.passes.dim_order_ops_registry",
    "executorch.kernels.quantized",
)
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"
TENSOR_OPTIONS = {"dtype", "layout", "device", "pin_memory"}
TOLERANCE = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float32: 1e-5, torch.float64: 1e-12}
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 1e-5, 90.0, -90.0, torch.inf, -torch.inf, torch.nan]


class Data:
    """Makes a sample's tensors, in the dtype under test."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def __call__(self, *sizes: int) -> Tensor:
        if self.dtype.is_floating_point:
            return torch.randn(sizes, dtype=torch.float64).to(self.dtype)
        if self.dtype == torch.bool:
            return torch.rand(sizes) > 0.5
        limits = torch.iinfo(self.dtype)
        return torch.randint(limits.min // 2, limits.max // 2, sizes, dtype=self.dtype) | 1

    def special(self) -> Tensor:
        """A vector that has the awkward values too."""
        if not self.dtype.is_floating_point:
            return self(40)
        return torch.cat([torch.tensor(SPECIAL, dtype=self.dtype), self(40 - len(SPECIAL))])

    def pair(self) -> tuple[Tensor, Tensor]:
        return self.special()[:, None].repeat(1, 40), self.special().repeat(40, 1)


UNARY = """abs acos acosh asin asinh atan atanh bitwise_not ceil cos cosh erf exp expm1 floor isinf
    isnan log log10 log1p log2 logical_not neg reciprocal relu round rsqrt sigmoid sin sinh sqrt tan
    tanh trunc"""
BINARY = """add.Tensor atan2 bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor div.Tensor
    eq.Tensor fmod.Tensor le.Tensor logical_and logical_or logical_xor lt.Tensor maximum minimum
    mul.Tensor pow.Tensor_Tensor sub.Tensor"""
INDEX = torch.tensor([[2, 0, 1], [1, 2, 0]])
SCALES, ZEROS = torch.tensor([0.1, 0.25], dtype=torch.float64), torch.tensor([1, 2])
SCALE, ZERO = SCALES[:1], ZEROS[:1]
Q = "quantized_decomposed::"

# The positional arguments of each operator, and then perhaps a dict of the others.
SAMPLES: dict[str, Callable[[Data], tuple[Any, ...]]] = {
    **{name: lambda x: (x.special(),) for name in UNARY.split()},
    **{name: lambda x: x.pair() for name in BINARY.split()},
    "_adaptive_avg_pool2d": lambda x: (x(1, 2, 7, 9), [3, 4]),
    "_log_softmax": lambda x: (x(3, 40), 1, False),
    "_softmax": lambda x: (x(3, 40), 1, False),
    "amax": lambda x: (x.special().view(20, 2), [1]),
    "amin": lambda x: (x.special().view(20, 2), [1]),
    "any.dims": lambda x: (x(9, 2), [1]),
    "arange.start_step": lambda x: (1, 9, 2, {"dtype": x.dtype}),
    "argmax": lambda x: (x.special().view(20, 2), 1),
    "argmin": lambda x: (x.special().view(20, 2), 1),
    "avg_pool2d": lambda x: (x(1, 2, 6, 6), [3, 3], [2, 2], [1, 1], True),
    "bmm": lambda x: (x(2, 3, 5), x(2, 5, 4)),
    "cat": lambda x: ([x(2, 3), x(2, 2)], 1),
    "clamp": lambda x: (x.special(), 1, 6),
    "constant_pad_nd": lambda x: (x(2, 3), [1, 2], 1),
    "convolution": lambda x: (x(1, 2, 5), x(3, 2, 2), x(3), [1], [1], [1], False, [0], 1),
    "cumsum": lambda x: (x(2, 5), 1, {"dtype": x.dtype}),
    "div.Tensor_mode": lambda x: (x(40), x(40) // 64 | 1, {"rounding_mode": "floor"}),
    "elu": lambda x: (x.special(), 0.5, 2.0, 1.5),
    "expand_copy": lambda x: (x(3, 1), [2, 3, 4]),
    "full": lambda x: ([2, 3], 1, {"dtype": x.dtype}),
    "gather": lambda x: (x(2, 3), 1, INDEX),
    "gelu": lambda x: (x(40),),
    "hardtanh": lambda x: (x.special(), 1, 6),
    "index.Tensor": lambda x: (x(3, 3), [INDEX, INDEX]),
    "index_put": lambda x: (x(3, 2), [INDEX[0]], x(3, 2), True),
    "index_select": lambda x: (x(3, 4), 1, INDEX[0]),
    "leaky_relu": lambda x: (x.special(), 0.1),
    "max_pool2d_with_indices": lambda x: (x(1, 2, 6, 6), [3, 3], [2, 2], [1, 1]),
    "mean.dim": lambda x: (x(3, 5), [1]),
    "mm": lambda x: (x(3, 5), x(5, 4)),
    "native_group_norm": lambda x: (x(2, 4, 3), x(4), x(4), 2, 4, 3, 2, 1e-5),
    "native_layer_norm": lambda x: (x(2, 9), [9], x(9), x(9), 1e-5),
    "nonzero": lambda x: (x.special(),),
    "permute_copy": lambda x: (x(2, 3), [1, 0]),
    "prod.dim_int": lambda x: (x(2, 3), 1, {"dtype": x.dtype}),
    "rand": lambda x: ([2, 3], {"dtype": x.dtype}),
    "randn": lambda x: ([2, 3], {"dtype": x.dtype}),
    "scalar_tensor": lambda x: (1, {"dtype": x.dtype}),
    "scatter.src": lambda x: (x(2, 3), 1, INDEX, x(2, 3)),
    "scatter_add": lambda x: (x(2, 3), 1, INDEX, x(2, 3)),
    "select_copy.int": lambda x: (x(2, 3), 1, -1),
    "slice_copy.Tensor": lambda x: (x(2, 5), 1, 1, 5, 2),
    "slice_scatter": lambda x: (x(2, 5), x(2, 2), 1, 1, 5, 2),
    "split_with_sizes_copy": lambda x: (x(2, 5), [2, 3], 1),
    "sum.dim_IntList": lambda x: (x(2, 3, 4), [1, 2], {"dtype": x.dtype}),
    "topk": lambda x: (x(2, 5), 3),
    "upsample_bilinear2d.vec": lambda x: (x(1, 2, 3, 4), [5, 7], False, None),
    "upsample_nearest2d.vec": lambda x: (x(1, 2, 3, 4), [5, 7], None),
    "view_as_real_copy": lambda x: (torch.view_as_complex(x(3, 2)),),
    "view_copy": lambda x: (x(2, 3), [6]),
    "where.self": lambda x: (INDEX > 0, x(2, 3), x(2, 3)),
    "dim_order_ops::_clone_dim_order": lambda x: (x(3), {"dim_order": [0]}),
    "dim_order_ops::_empty_dim_order": lambda x: ([0], {"dtype": x.dtype, "dim_order": [0]}),
    "dim_order_ops::_to_dim_order_copy": lambda x: (x(3), {"dtype": torch.float64}),
    # For these, the dtype is that of the integers.
    Q + "quantize_per_tensor": lambda x: (torch.randn(9), 0.1, 3, 0, 99, x.dtype),
    Q + "quantize_per_tensor.tensor": lambda x: (torch.randn(9), SCALE, ZERO, 0, 99, x.dtype),
    Q + "quantize_per_channel": lambda x: (torch.randn(2, 3), SCALES, ZEROS, 0, 0, 99, x.dtype),
    Q + "dequantize_per_tensor": lambda x: (x(9), 0.1, 3, 0, 99, x.dtype),
    Q + "dequantize_per_tensor.tensor": lambda x: (x(9), SCALE, ZERO, 0, 99, x.dtype),
    Q + "dequantize_per_channel": lambda x: (x(2, 3), SCALES, ZEROS, 0, 0, 99, x.dtype),
}


@dataclass
class Probe:
    op: str
    dtype: str
    plan: schema.ExecutionPlan
    inputs: list[Tensor]
    expected: list[Tensor]


def operator_named(name: str) -> Any:
    namespace, _, rest = name.rpartition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace or "aten"), base), overload or "default")


@cache
def kernel_of(op: Any) -> Any:
    """The out variant that the runtime has."""

    def operands(overload: Any) -> list[tuple[str, str]]:
        parameters = [p for p in overload._schema.arguments if not p.is_out]
        return [(p.name, str(p.type)) for p in parameters if p.name not in TENSOR_OPTIONS]

    packet = op.overloadpacket
    registered = Runtime.get().operator_registry.operator_names
    overloads = (getattr(packet, name) for name in packet.overloads())
    return next(o for o in overloads if o.name() in registered and operands(o) == operands(op))


class Values:
    """The values of a method that makes one call."""

    def __init__(self) -> None:
        self.all: list[schema.EValue] = []
        self.tensors: dict[int, Tensor] = {}
        self.arena = 0

    def add(self, value: Any, kind: str = "") -> int:
        self.all.append(schema.EValue(self._encode(value, kind)))
        if isinstance(value, Tensor):
            self.tensors[len(self.all) - 1] = value
        return len(self.all) - 1

    def _encode(self, value: Any, kind: str) -> Any:
        if isinstance(value, Tensor):
            place = schema.AllocationDetails(1, self.arena, 0)
            self.arena += value.nbytes // 16 * 16 + 16
            layout = (list(value.shape), list(range(value.dim())), False, 0, 0, place)
            static = schema.TensorShapeDynamism.STATIC
            return schema.Tensor(scalar_type_enum(value.dtype), 0, *layout, static)
        if isinstance(value, list):
            items = [self.add(item) for item in value]
            if "Tensor" not in kind:
                return schema.IntList(items)
            return (schema.OptionalTensorList if "Optional" in kind else schema.TensorList)(items)
        if isinstance(value, torch.dtype):
            return schema.Int(int(scalar_type_enum(value)))
        kinds = {bool: schema.Bool, int: schema.Int, float: schema.Double, str: schema.String}
        return schema.Null() if value is None else kinds[type(value)](value)


def make_probe(name: str, dtype: str) -> Probe | None:
    """None if PyTorch itself does not take the dtype."""
    op = operator_named(name)
    try:
        args = list(SAMPLES[name](Data(getattr(torch, dtype))))
        named = args.pop() if isinstance(args[-1], dict) else {}
        expected = tree_leaves(op(*args, **named))
    except (RuntimeError, AssertionError, ValueError, TypeError):
        return None
    named |= {p.name: arg for p, arg in zip(op._schema.arguments, args, strict=False)}
    kernel = kernel_of(op)._schema
    values = Values()
    call = [
        values.add(named.get(p.name, p.default_value), str(p.type))
        for p in kernel.arguments
        if not p.is_out
    ]
    inputs = dict(values.tensors)
    outputs = [values.add(result) for result in expected]
    values.all.append(schema.EValue(schema.TensorList(outputs)))
    listed = len(values.all) - 1
    call += outputs if kernel.returns else [listed]
    call.append(outputs[0] if len(kernel.returns) == 1 else listed)
    plan = schema.ExecutionPlan(
        name=f"{name} {dtype}",
        container_meta_type=schema.ContainerMetadata("", ""),
        values=values.all,
        inputs=list(inputs),
        outputs=outputs,
        chains=[schema.Chain([], [], [schema.Instruction(schema.KernelCall(0, call))], None)],
        operators=[schema.Operator(kernel.name, kernel.overload_name)],
        delegates=[],
        non_const_buffer_sizes=[0, values.arena],
    )
    return Probe(name, dtype, plan, list(inputs.values()), expected)


def agrees(probe: Probe, program: Any) -> bool:
    try:
        results = program.load_method(probe.plan.name).execute(probe.inputs)
        if torch.Tag.nondeterministic_seeded not in operator_named(probe.op).tags:
            for got, want in zip(results, probe.expected, strict=True):
                share = TOLERANCE.get(want.dtype, 0)
                torch.testing.assert_close(got, want, rtol=share, atol=share, equal_nan=True)
    except (RuntimeError, AssertionError):
        return False
    return True


def verdicts(probes: list[Probe], program: bytes) -> Iterator[bool]:
    """A kernel may abort, so they run in a child, and a new child takes over from a dead one."""

    loaded = Runtime.get().load_program(program)

    def work(first: int, pipe: Any) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        for probe in probes[first:]:
            pipe.send(agrees(probe, loaded))

    done = 0
    while done < len(probes):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        multiprocessing.get_context("fork").Process(target=work, args=(done, sender)).start()
        sender.close()
        try:
            while done < len(probes):
                yield receiver.recv()
                done += 1
        except EOFError:
            yield False
            done += 1


def main() -> None:
    for provider in PROVIDERS:
        importlib.import_module(provider)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    probes = [
        probe for name in SAMPLES for dtype in DTYPES.split() if (probe := make_probe(name, dtype))
    ]
    plans, reserved = [probe.plan for probe in probes], [schema.Buffer(b"")]
    program = schema.Program(0, plans, reserved, [], [], schema.SubsegmentOffsets(0, []))
    taken: dict[str, list[str]] = {name: [] for name in SAMPLES}
    passed = verdicts(probes, bytes(serialize_pte_binary(PTEFile(program))))
    for probe, ok in zip(probes, passed, strict=True):
        if ok:
            taken[probe.op].append(probe.dtype)
        else:
            print(f"fails or differs from PyTorch: {probe.plan.name}")
    rows = [
        f"{op.name()} {kernel_of(op).name()} {'|'.join(dtypes)}"
        for name, dtypes in taken.items()
        if dtypes and (op := operator_named(name))
    ]
    header = f"# executorch {version('executorch')}; written by tools/{Path(__file__).name}"
    table = Path(__file__).parent.parent / "data/executorch_kernels.txt"
    table.write_text("\n".join([header, *sorted(rows)]) + "\n")


if __name__ == "__main__":
    main()
