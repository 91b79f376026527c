"""Writes data/coreai_operators.txt, by running Apple's `coreai-core`.

The dialect of an .aimodel is not documented. So each operator is written in the dialect that
Apple's converter uses, saved by Apple's code, and run in each dtype. The saved bytes give its name
and the codes of types and attributes. Run it with PYTHONPATH=tests/conformance.
"""

import asyncio
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from coreai_runtime import use_apple_packages
from worker import Aborted, Worker

TABLE = Path(__file__).parents[1] / "data/coreai_operators.txt"
ELEMENTS = {"bool": "i1", "float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
ELEMENTS |= {
    f"{u}int{bits}": f"{u or 's'}i{bits}" for bits in (4, 8, 16, 32, 64) for u in ("u", "")
}
# By the operator that takes each: how Apple's dialect spells it, and the values that pt2c writes.
ATTRIBUTES = {
    "gelu": ("approximate = #coreai.approximate<{}>", "none tanh"),
    "pad": ("padding_mode = #coreai.padding_mode<{}>", "constant"),
    "scan": ("scan_op = 0 : i32", "sum"),
    "scatter_along_axis": ("scatter_mode = #coreai.scatter_mode<{}>", "update add mul max min"),
    "interpolate": (
        "interpolation_mode = #coreai.interpolation_mode<{}>",
        "linear nearest_neighbor",
    ),
}


@dataclass(frozen=True)
class Sample:
    """An operand is the shape of a tensor in the dtype under test, or a constant's text."""

    operands: tuple[tuple[int, ...] | str, ...]
    shape: tuple[int, ...]
    result: str | None = None
    region: str = ""


def tensor(shape: tuple[int, ...], element: str) -> str:
    return "tensor<" + "".join(f"{'?' if n < 0 else n}x" for n in shape) + f"{element}>"


def constant(values: Any, element: str = "si32") -> str:
    return f"dense<{json.dumps(values)}> : {tensor(np.shape(values), element)}"


def samples() -> Iterator[tuple[str, Sample]]:
    x, image, volume = (2, 2), (1, 1, 2, 2), (1, 1, 1, 2, 2)
    axis, no = constant(1), constant(False, "i1")
    places, bounds = constant([[1, 0], [0, 1]]), map(constant, ([0, 0], [2, 1], [1, 1]))

    def each(names: str, sample: Sample) -> Iterator[tuple[str, Sample]]:
        return ((name, sample) for name in names.split())

    def sizes(*values: int) -> str:
        return constant(list(values), "ui32")

    yield from each(
        "abs acos acosh asin asinh atan atanh cos cosh erf exp gelu log not relu round rsqrt "
        "sigmoid silu sin sinh sqrt tan tanh cast",
        Sample((x,), x),
    )
    for prefix in ("", "decomposable.broadcasting_"):
        arithmetic = (
            "add sub mul divide floor_divide modulo pow maximum minimum and or xor bitwise_and "
            "bitwise_or bitwise_xor batch_matmul"
        )
        other = (2, 1) if prefix else x
        for name in arithmetic.split():
            right = x if name == "batch_matmul" else other
            yield prefix + name, Sample(((3, *x), right if prefix else (3, *x)), (3, *x))
        for name in ("equal", "not_equal", "greater"):
            yield prefix + name, Sample((x, other), x, "i1")
        yield prefix + "where", Sample((constant([[True, False]] * 2, "i1"), x, other), x)
    yield from each(
        "any reduce_max reduce_mean reduce_min reduce_product reduce_sum",
        Sample((x, constant([1])), (2, 1)),
    )
    one = constant(1, "ui32")
    for name, shape, ones in [("conv2d", image, sizes(1, 1)), ("conv3d", volume, sizes(1, 1, 1))]:
        zeros = ones.replace("1,", "0,").replace("1]", "0]")
        yield name, Sample((shape, shape, ones, ones, one), (1,) * len(shape))
        operands = (shape, shape, ones, zeros, ones, zeros, one)
        yield name.replace("conv", "conv_transpose"), Sample(operands, (*shape[:-2], 3, 3))
        yield f"sum_pool_{name[-2:]}", Sample((shape, ones, ones, ones), shape)
        yield f"max_pool_{name[-2:]}", Sample((shape, ones, ones, ones, no), shape)
    window = tuple(bounds)
    update = "({ ^bb0(%old: tensor<T>, %new: tensor<T>): coreai.yield %new : tensor<T> })"
    floats = constant([1.0] * 4, "f32"), constant([0.0] * 4, "f32")
    codes, zero = constant([[1, 0], [3, -2]], "si8"), constant(0, "si8")
    yield from {
        "argmax": Sample((x, axis), (2, 1), "ui32"),
        "argsort": Sample((x, axis, no, constant(True, "i1")), x, "si32"),
        "blockwise_shift_scale": Sample((codes, (2, 1), constant([[0], [1]], "si8"), (2, 1)), x),
        "broadcast_to": Sample((x, sizes(3, 2, 2)), (3, 2, 2)),
        "concat": Sample((axis, x, x), (2, 4)),
        "dequantize": Sample((codes, (), zero, (), axis), x),
        "gather_along_axis": Sample((x, places, axis), x),
        "gather_nd": Sample((x, places), (2,)),
        "get_shape": Sample(((-1, 2),), (2,), "ui32"),
        "interpolate": Sample((image, constant(list(image)), *floats), image),
        "non_zero": Sample((x,), (-1, 2), "si32"),
        "pad": Sample((x, sizes(0, 0, 1, 0), ()), (2, 3)),
        "quantize": Sample((x, (), zero, (), axis), x, "si8"),
        "range": Sample((constant(0), (), constant(1)), (-1,)),
        "reshape": Sample((x, constant([4])), (4,)),
        "reverse": Sample((x, constant([1])), x),
        "scan": Sample((x, one, no), x),
        "scatter_along_axis": Sample((x, places, x, axis), x),
        "scatter_nd": Sample((x, places, (2,)), x, region=update),
        "slice": Sample((x, *window), (2, 1)),
        "slice_update": Sample((x, *window, (2, 1)), x),
        "softmax": Sample((x, axis), x),
        "transpose": Sample((x, sizes(1, 0)), x),
    }.items()


def inputs_of(sample: Sample, dtype: str) -> list[Any]:
    """Whole numbers that divide each other, so that every dtype gives the same result."""
    shapes: list[Any] = [
        tuple(map(abs, each)) for each in sample.operands if not isinstance(each, str)
    ]
    rows = [[1, 0], [1, 1]] if dtype == "bool" else [[4, 2, 8, 6], [2, 1]]
    return [np.resize(rows[i % 2], shape).astype("f") for i, shape in enumerate(shapes)]


def program(name: str, sample: Sample, element: str, choice: int = 0) -> str:
    """It takes and gives float32, since Python cannot pass every dtype."""
    inputs, lines, types = [], [], []
    for i, operand in enumerate(sample.operands):
        if isinstance(operand, str):
            lines.append(f"%x{i} = coreai.constant {operand}")
            types.append(operand.split(" : ")[1])
            continue
        types.append(tensor(operand, element))
        inputs.append(f'%a{i}: {tensor(operand, "f32")} {{coreai.name = "a{i}"}}')
        lines.append(f"%x{i} = coreai.cast %a{i} : {tensor(operand, 'f32')} to {types[-1]}")
    attribute = ""
    if name in ATTRIBUTES:
        spelling, values = ATTRIBUTES[name]
        attribute = "<{" + spelling.format(values.split()[choice]) + "}>"
    result, wide = tensor(sample.shape, sample.result or element), tensor(sample.shape, "f32")
    operands = ", ".join(f"%x{i}" for i in range(len(types)))
    region = sample.region.replace("T", element)
    return f"""coreai.graph @main({", ".join(inputs)}) -> ({wide} {{coreai.name = "y"}}) {{
      {" ".join(lines)}
      %y = "coreai.{name}"({operands}) {attribute} {region} : ({", ".join(types)}) -> {result}
      %z = coreai.cast %y : {result} to {wide}
      coreai.output %z : {wide} }}"""


def saved_and_run(text: str, arrays: list[Any] | None) -> tuple[bytes, Any]:
    from coreai._compiler import ir
    from coreai.authoring import asset
    from coreai.runtime import NDArray

    async def run(path: Path, arrays: list[Any]) -> Any:
        async with asset.AIModelAsset.load(path).executable() as model:
            main = model.load_function("main")
            feed = dict(zip(main.desc.input_names, map(NDArray, arrays), strict=True))
            return (await main(feed))["y"].numpy().copy()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "probe.aimodel")
        try:
            module = ir.Module.parse(text, asset.Context()._mlir_context)
            asset.AIProgram._from_mlir_module(module).save_asset(path)
            return (path / "main.mlirb").read_bytes(), arrays and asyncio.run(run(path, arrays))
        except Exception:
            return b"", None


def varints(data: bytes, at: int = 0) -> Iterator[tuple[int, int]]:
    """Each number of MLIR's bytecode from `at` on, and where it ends."""
    while at < len(data):
        size = (data[at] & -data[at]).bit_length() or 9
        at += size
        yield int.from_bytes(data[at - size : at], "little") >> min(size, 8), at


def entries(bytecode: bytes) -> tuple[set[tuple[int, ...]], set[tuple[int, ...]]]:
    """Its attributes and its types, each as the numbers that encode it."""
    at, sections = bytecode.index(0) + 1, {}
    while at < len(bytecode):
        size, start = next(varints(bytecode, at + 1))
        sections[bytecode[at]], at = bytecode[start : start + size], start + size
    count, _, _, _, *rest = (value for value, _ in varints(sections[3]))
    ends = np.cumsum([0, *(size >> 1 for size in rest[:count] + rest[count + 2 :])])
    spans = pairwise(ends)
    encoded = [tuple(value for value, _ in varints(sections[2][a:b])) for a, b in spans]
    return set(encoded[:count]), set(encoded[count:])


def rows(apple: Worker) -> Iterator[str]:
    def attempt(text: str, arrays: list[Any] | None = None) -> tuple[bytes, Any]:
        try:
            return apple.call(saved_and_run, text, arrays)
        except Aborted:
            return b"", None

    for dtype, element in ELEMENTS.items():
        x = tensor((2,), element)
        named = f'{x} {{coreai.name = "x"}}'
        text = f"coreai.graph @main(%x: {named}) -> ({named}) {{ coreai.output %x : {x} }}"
        [(code,)] = [each for each in entries(attempt(text)[0])[1] if len(each) == 1]
        yield f"type {dtype} {code}"
    table = dict(samples())
    for name, (_, values) in ATTRIBUTES.items():
        for choice, value in enumerate(values.split()):
            attributes = entries(attempt(program(name, table[name], "f32", choice))[0])[0]
            # Codes below these are of strings, arrays and the like.
            [(kind, code)] = [each for each in attributes if len(each) == 2 and each[0] > 9]
            yield f"attribute {name}={value} {kind} {code}"
    for name, sample in table.items():
        results: dict[str, Any] = {}
        bytecode = b""
        for dtype, element in ELEMENTS.items():
            if not dtype.endswith("int4"):
                saved, result = attempt(program(name, sample, element), inputs_of(sample, dtype))
                bytecode = bytecode or saved
                results |= {} if result is None else {dtype: result}
        wanted = next(results[each] for each in ("float32", "int32", "bool") if each in results)
        dtypes = [
            dtype
            for dtype, got in results.items()
            if dtype == "bool" or np.allclose(got, wanted, rtol=0.02, atol=0.01, equal_nan=True)
        ]
        short = name.removeprefix("decomposable.")
        stem = re.sub(r"(?<!bitwise_)(?<![a-z])(and|or|xor)$", r"logical_\1", short)
        spelling = re.search(rf"\0((primitive\.)?{stem}_v\d)\0".encode(), bytecode)
        if spelling is None:
            raise RuntimeError(f"Apple's code wrote no {name}")
        yield f"operator {short} {spelling[1].decode()} {'|'.join(dtypes)}"


def main() -> None:
    apple = Worker(timeout=60, set_up=use_apple_packages)
    lines = list(rows(apple))
    use_apple_packages()
    header = f"# coreai-core {version('coreai-core')}; written by tools/generate_coreai_table.py"
    TABLE.write_text("\n".join([header, *lines, ""]))


if __name__ == "__main__":
    main()
