"""A model of one operator, for each operator of LiteRT and of ONNX that pt2c writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

IMAGE = (1, 4, 6, 8)
FLOAT, NUMBERS = ("float32",), ("float32", "int32", "int64")
ALL = (*NUMBERS, "bool")


@dataclass
class Varying:
    """An input, by default of the dtype under test. A NumPy array is a constant."""

    shape: tuple[int, ...] = IMAGE
    dtype: str | None = None


@dataclass
class Weight:
    """A constant of the dtype under test. Beside int8, a bias is int32."""

    shape: tuple[int, ...]
    is_bias: bool = False


@dataclass
class Sample:
    dtypes: tuple[str, ...]
    operands: list[Any]
    options: dict[str, Any]
    result: str | None = None
    """Its dtype, if that is not the one under test."""
    table: str = ""
    """For LiteRT: the name of its table of options."""


X, MASK, ROWS = Varying(), Varying(dtype="bool"), Varying((6, 8))
BIAS = Weight((8,), is_bias=True)


def _i32(*values: Any) -> Any:
    return np.array(values, np.int32)


def _i64(*values: Any) -> Any:
    return np.array(values, np.int64)


def _each(names: str, dtypes: tuple[str, ...], *operands: Any, **options: Any) -> dict[str, Sample]:
    result, table = options.pop("result", None), options.pop("table", "")
    return {name: Sample(dtypes, list(operands), options, result, table) for name in names.split()}


def _litert() -> dict[str, Sample]:
    real, numbers, moved = (*FLOAT, "int8"), (*NUMBERS, "int8"), (*ALL, "int8")
    step = {"strideW": 1, "strideH": 1}
    # fmt: off
    return (
        _each("ABS CEIL COS ELU EXP FLOOR LOG LOG_SOFTMAX ROUND RSQRT SIN SQRT", FLOAT, X)
        | _each("GELU HARD_SWISH LOGISTIC RELU RELU6 RELU_N1_TO_1 TANH", real, X)
        | _each("NEG", NUMBERS, X)
        | _each("LEAKY_RELU", real, X, table="LeakyRelu", alpha=0.5)
        | _each("SOFTMAX", real, X, table="Softmax", beta=1.0)
        | _each("PRELU", real, X, Weight((1, 1, 8)))
        | _each("MAXIMUM MINIMUM", numbers, X, X)
        | _each("ADD", numbers, X, X, table="Add") | _each("SUB", numbers, X, X, table="Sub")
        | _each("MUL", numbers, X, X, table="Mul") | _each("DIV", NUMBERS, X, X, table="Div")
        | _each("ATAN2 FLOOR_MOD POW", NUMBERS, X, X)
        | _each("EQUAL LESS LESS_EQUAL NOT_EQUAL", ALL, X, X, result="bool")
        | _each("LOGICAL_AND LOGICAL_OR", ("bool",), X, X) | _each("LOGICAL_NOT", ("bool",), X)
        | _each("SELECT_V2", ALL, MASK, X, X)
        | _each("CAST", (*ALL, "uint8"), X, result="float32")
        | {f"CAST>{to}": Sample(ALL, [X], {}, to) for to in ("bool", "int32", "int64", "uint8")}
        | _each("BITCAST", FLOAT, X, result="int32")
        | _each("QUANTIZE", real, X, result="int8")
        | _each("DEQUANTIZE", ("int8",), X, result="float32")
        | _each("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD", numbers, X, _i32(1), table="Reducer")
        | _each("REDUCE_ANY", ("bool",), X, _i32(1), table="Reducer")
        | _each("ARG_MAX", NUMBERS, X, _i32(3), table="ArgMax", outputType=2, result="int32")
        | _each("CUMSUM", NUMBERS, X, np.array(2, np.int32), table="Cumsum")
        | _each("RESHAPE", moved, X, _i32(4, 48)) | _each("TRANSPOSE", moved, X, _i32(0, 2, 1, 3))
        | _each("BROADCAST_TO", moved, Varying((1, 1, 6, 8)), _i32(*IMAGE))
        | _each("CONCATENATION", moved, X, X, table="Concatenation", axis=1)
        | _each("STRIDED_SLICE", moved, X, _i32(0, 1, 0, 0), _i32(*IMAGE), _i32(1, 1, 2, 1),
                table="StridedSlice")
        | _each("PAD", numbers, X, _i32((0, 0), (1, 0), (0, 2), (0, 0)))
        | _each("PADV2", numbers, X, _i32((0, 0), (1, 0), (0, 2), (0, 0)), Weight((1,)))
        | _each("GATHER", moved, ROWS, Varying((5,), "int32"), table="Gather")
        | _each("GATHER_ND", NUMBERS, ROWS, Varying((5, 1), "int32"))
        | _each("EMBEDDING_LOOKUP", FLOAT, Varying((5,), "int32"), Weight((6, 8)))
        | _each("DYNAMIC_UPDATE_SLICE", NUMBERS, X, Varying((1, 4, 1, 8)), _i32(0, 0, 2, 0))
        | _each("BATCH_MATMUL", real, X, X, table="BatchMatMul", adjY=True)
        | _each("FULLY_CONNECTED", real, ROWS, Weight((8, 8)), BIAS, table="FullyConnected")
        | _each("CONV_2D", real, X, Weight((8, 3, 3, 8)), BIAS, table="Conv2D", **step)
        | _each("DEPTHWISE_CONV_2D", real, X, Weight((1, 3, 3, 8)), BIAS, table="DepthwiseConv2D",
                depthMultiplier=1, **step)
        | _each("TRANSPOSE_CONV", real, _i32(*IMAGE), Weight((8, 3, 3, 8)), X, BIAS,
                table="TransposeConv", **step)
        | _each("AVERAGE_POOL_2D MAX_POOL_2D", real, X, table="Pool2D", filterWidth=2,
                filterHeight=2, **step)
        | _each("RESIZE_BILINEAR", real, X, _i32(8, 12), table="ResizeBilinear")
        | _each("RESIZE_NEAREST_NEIGHBOR", real, X, _i32(8, 12), table="ResizeNearestNeighbor")
    )
    # fmt: on


def _onnx() -> dict[str, Sample]:
    four, places = Weight((4,)), Varying(dtype="int32")
    unary = (
        "Acosh Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor Gelu GlobalAveragePool "
        "GlobalMaxPool HardSigmoid HardSwish LeakyRelu Log LogSoftmax Reciprocal Relu Round Selu "
        "Sigmoid Sin Sinh Softmax Softplus Sqrt Tan Tanh"
    )
    reductions = "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare ReduceL2"
    step, steps = np.array(0.5, np.float32), Varying((3, 1, 8))
    # fmt: off
    return (
        _each(unary, FLOAT, X) | _each("Abs Neg Sign", NUMBERS, X)
        | _each("IsNaN IsInf", FLOAT, X, result="bool")
        | _each("Add Sub Mul Div Max Min", NUMBERS, X, X) | _each("Pow", FLOAT, X, X)
        | _each("Mod", NUMBERS, X, X, fmod=1) | _each("PRelu", FLOAT, X, Weight((4, 1, 1)))
        | _each("Clip", NUMBERS, X, Weight(()))
        | _each("Equal Greater GreaterOrEqual Less LessOrEqual", ALL, X, X, result="bool")
        | _each("And Or Xor", ("bool",), X, X) | _each("Not", ("bool",), X)
        | _each("Where", ALL, MASK, X, X)
        | _each("Cast", (*ALL, "uint8"), X, to=1, result="float32")
        | {f"Cast>{name}": Sample(ALL, [X], {"to": to}, name)
           for name, to in {"bool": 9, "int32": 6, "int64": 7, "uint8": 2}.items()}
        | _each("QuantizeLinear", FLOAT, X, step, result="uint8")
        | _each("DequantizeLinear", ("int8", "uint8"), X, step, result="float32")
        | _each(reductions, NUMBERS, X, _i64(1))
        | _each("ArgMax ArgMin", NUMBERS, X, axis=3, result="int64")
        | _each("CumSum", NUMBERS, X, np.array(2)) | _each("Trilu", ALL, X)
        | _each("Reshape", ALL, X, _i64(4, 48)) | _each("Transpose", ALL, X, perm=[0, 2, 1, 3])
        | _each("Squeeze Unsqueeze", ALL, X, _i64(0)) | _each("Concat", ALL, X, X, axis=1)
        | _each("Expand", ALL, Varying((1, 1, 6, 8)), _i64(*IMAGE))
        | _each("Tile", ALL, X, _i64(1, 2, 1, 1))
        | _each("Slice", ALL, X, _i64(1), _i64(6), _i64(2), _i64(2))
        | _each("Split", ALL, X, _i64(1, 3), axis=1)
        | _each("Pad", NUMBERS, X, _i64(0, 0, 1, 0, 0, 0, 0, 2))
        | _each("DepthToSpace SpaceToDepth", FLOAT, X, blocksize=2)
        | _each("Gather", ALL, ROWS, Varying((5,), "int32"))
        | _each("GatherElements", ALL, X, places, axis=3)
        | _each("GatherND", ALL, ROWS, Varying((5, 1), "int64"))
        | _each("ScatterND", ALL, ROWS, _i64([1], [3]), Varying((2, 8)))
        | _each("ScatterElements", ALL, X, Varying((1, 4, 6, 1), "int32"), Varying((1, 4, 6, 1)),
                axis=3)
        | _each("TopK", FLOAT, X, _i64(1))
        | _each("MatMul", NUMBERS, X, Varying((1, 4, 8, 6)))
        | _each("Gemm", FLOAT, ROWS, Weight((8, 8)), BIAS)
        | _each("Conv ConvTranspose", FLOAT, X, Weight((4, 4, 3, 3)), four)
        | _each("AveragePool MaxPool", FLOAT, X, kernel_shape=[2, 2])
        | _each("Resize", FLOAT, X, None, None, _i64(1, 4, 12, 16), mode="linear")
        | _each("GridSample", FLOAT, X, Varying((1, 3, 3, 2)))
        | _each("BatchNormalization", FLOAT, X, four, four, four, four)
        | _each("InstanceNormalization", FLOAT, X, four, four)
        | _each("LayerNormalization", FLOAT, X, BIAS, BIAS)
        | _each("LSTM", FLOAT, steps, Weight((1, 8, 8)), Weight((1, 8, 2)), hidden_size=2)
        | _each("GRU", FLOAT, steps, Weight((1, 6, 8)), Weight((1, 6, 2)), hidden_size=2,
                linear_before_reset=1)
    )
    # fmt: on


def _samples(to: str) -> dict[str, Sample]:
    return _onnx() if to == "onnx" else _litert()


def operators(to: str) -> dict[str, tuple[str, ...]]:
    """The dtypes to try for each. `Cast>bool` is a cast to bool, and a plain one gives float32."""
    return {name: sample.dtypes for name, sample in _samples(to).items()}


def _values(sample: Sample, dtype: str) -> list[Any]:
    random = np.random.default_rng(0)

    def value(operand: Any) -> Any:
        if not isinstance(operand, Varying | Weight):
            return operand
        is_wide_bias = isinstance(operand, Weight) and operand.is_bias and dtype == "int8"
        kind = "int32" if is_wide_bias else getattr(operand, "dtype", None) or dtype
        if kind == "float32":
            return np.array(random.integers(9, 40, operand.shape) / 8 + 1 / 32, kind)
        return np.array(
            random.integers(kind != "bool", 2 if kind == "bool" else 5, operand.shape), kind
        )

    return [value(operand) for operand in sample.operands]


def _write_onnx(name: str, sample: Sample, values: list[Any], result: str, path: Path) -> Any:
    import onnx
    import onnxruntime
    from onnx import helper

    def declared(label: str, dtype: Any, shape: Any = None) -> Any:
        number = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(label, number, shape)

    names = ["" if value is None else f"x{i}" for i, value in enumerate(values)]
    given = list(zip(names, values, sample.operands, strict=True))
    feed = {label: value for label, value, how in given if isinstance(how, Varying)}
    outputs = {"y": result} | {"Split": {"z": result}, "TopK": {"z": "int64"}}.get(name, {})
    graph = helper.make_graph(
        [helper.make_node(name, names, list(outputs), **sample.options)],
        name,
        [declared(label, value.dtype, value.shape) for label, value in feed.items()],
        [declared(*each) for each in outputs.items()],
        [onnx.numpy_helper.from_array(v, n) for n, v, _ in given if n and n not in feed],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def _litert_tensor(name: str, shape: Any, dtype: str, scale: float, zero: int = 0) -> Any:
    from ai_edge_litert import schema_py_generated as schema

    tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.upper()), name=name)
    if scale:
        tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero])
    return tensor


def _write_litert(name: str, sample: Sample, values: list[Any], result: str, path: Path) -> Any:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

    buffers, tensors, inputs = [schema.BufferT()], [], []
    for at, (value, how) in enumerate(zip(values, sample.operands, strict=True)):
        is_bias = how is BIAS and value.dtype == np.int32
        scale = 0.25 if is_bias else 0.5 if value.dtype == np.int8 else 0
        tensors.append(_litert_tensor(f"x{at}", value.shape, value.dtype.name, scale))
        if isinstance(how, Varying):
            inputs.append(at)
        else:
            tensors[at].buffer = len(buffers)
            buffers.append(schema.BufferT(np.frombuffer(value.tobytes(), np.uint8)))
    fixed = {"LOGISTIC": (2**-8, -128), "SOFTMAX": (2**-8, -128), "TANH": (2**-7, 0)}
    scale, zero = fixed.get(name, (0.5, 0)) if result == "int8" else (0, 0)
    tensors.append(_litert_tensor("y", [1], result, scale, zero))
    operator = schema.OperatorT(inputs=list(range(len(values))), outputs=[len(values)])
    if sample.table:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{sample.table}Options")
        operator.builtinOptions = getattr(schema, f"{sample.table}OptionsT")(**sample.options)
    number = getattr(schema.BuiltinOperator, name)
    # A device may reject the version that brought a dtype.
    is_late = result == "bool" and name in ("GATHER", "STRIDED_SLICE", "TRANSPOSE")
    version = 3 if is_late else 2 if name == "BROADCAST_TO" else 1
    code = schema.OperatorCodeT(min(number, 127), version=version)
    code.builtinCode = number
    graph = schema.SubGraphT(tensors, inputs, [len(values)], [operator])

    # The first run tells the shape of the result.
    for _ in range(2):
        builder = flatbuffers.Builder()
        builder.Finish(schema.ModelT(3, [code], [graph], buffers=buffers).Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        model = Interpreter(str(path))
        model.allocate_tensors()
        for at in inputs:
            model.set_tensor(at, values[at])
        model.invoke()
        tensors[-1].shape = list(model.get_tensor(len(values)).shape)
    return [model.get_tensor(len(values))]


def write(name: str, dtype: str, path: Path) -> tuple[list[Any], list[Any]]:
    """Writes the model in the format that `path` names. Returns inputs, and the CPU's outputs."""
    sample = _samples(path.suffix[1:])[name]
    values = _values(sample, dtype)
    writer = _write_onnx if path.suffix == ".onnx" else _write_litert
    wanted = writer(name.partition(">")[0], sample, values, sample.result or dtype, path)
    given = zip(values, sample.operands, strict=True)
    return [value for value, how in given if isinstance(how, Varying)], wanted
