"""Graphs that tempt a compiler into quadratic time, and how pt2c's time grows with them."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from converters import pt2c_program
from editing import WEIGHTS_CONFIG, Archive, graph, node, tensor, tensor_type, with_graph

INT32, BOOL = 4, 12


def integer(value: int) -> dict[str, Any]:
    return {"as_int": value}


def tensors(names: list[str]) -> dict[str, Any]:
    return {"as_tensors": [{"name": name} for name in names]}


def argument(value: Any) -> Any:
    """A str names a tensor."""
    if isinstance(value, list):
        return tensors(value) if isinstance(value[0], str) else {"as_ints": value}
    return (
        tensor(value) if isinstance(value, str) else integer(value) if type(value) is int else value
    )


class Sketch:
    """A graph that is written without PyTorch, which would take minutes to export it."""

    def __init__(self, *sizes: int) -> None:
        self.types = {"x": tensor_type(*sizes)}
        self.nodes: list[Any] = []
        self.buffers: dict[str, Any] = {}

    def value(self, typed: Any) -> str:
        name = f"v{len(self.types)}"
        self.types[name] = typed
        return name

    def add(self, target: str, result: Any, /, **arguments: Any) -> None:
        inputs = [{"name": name, "arg": argument(each)} for name, each in arguments.items()]
        outputs = [argument(result)]
        self.nodes.append(node(target, "", {}) | {"inputs": inputs, "outputs": outputs})

    def call(self, op: str, first: Any, typed: Any = None, /, **rest: Any) -> str:
        """The result has the type of `first`, unless one is given."""
        result = self.value(typed or self.types[first])
        self.add(
            f"aten.{op}", result, **{"tensors" if op == "cat.default" else "self": first}, **rest
        )
        return result

    def parts(self, op: str, whole: str, count: int, typed: Any, /, **rest: Any) -> list[str]:
        results = [self.value(typed) for _ in range(count)]
        self.add(f"aten.{op}", results, self=whole, **rest)
        return results

    def buffer(self, size: int) -> str:
        """The next floats of one storage that all buffers share."""
        offset = integer(size * len(self.buffers))
        name = self.value(tensor_type(size))
        self.buffers[name] = tensor_type(size) | {"storage_offset": offset}
        return name

    def archive(self, *results: str) -> Archive:
        main = graph(self.nodes, self.types, "") | {"outputs": [tensor(each) for each in results]}
        archive = with_graph(main)
        with archive.json() as program:
            module = program["graph_module"]
            module["graph"]["inputs"] += map(tensor, self.buffers)
            module["signature"]["input_specs"] += [
                {"buffer": {"arg": {"name": name}, "buffer_name": name, "persistent": True}}
                for name in self.buffers
            ]
        with archive.json(WEIGHTS_CONFIG) as config:
            config["config"] = {
                name: {"path_name": "weight_0", "use_pickle": False, "tensor_meta": typed}
                for name, typed in self.buffers.items()
            }
        archive["weight_0"] = bytes(16 * len(self.buffers))
        return archive


def written_buffers(n: int) -> Archive:
    g, x = Sketch(2), "x"
    for _ in range(n):
        x = g.call("add.Tensor", x, other=g.call("add_.Tensor", g.buffer(2), other=x))
    return g.archive(x)


def written_parts(op: str, rest: Callable[[int], dict[str, Any]], n: int) -> Archive:
    g = Sketch(n, 2)
    table = g.call("sin.default", "x")
    typed = tensor_type(2) if op == "unbind.int" else tensor_type(1, 2)
    for part in g.parts(op, table, n, typed, **rest(n)):
        g.call("cos_.default", part)
    return g.archive(table)


def parts_read_after_a_write(n: int) -> Archive:
    g = Sketch(n, 2)
    table = g.call("sin.default", "x")
    parts = g.parts("split.Tensor", table, n, tensor_type(1, 2), split_size=1)
    g.call("cos_.default", table)
    return g.archive(g.call("cat.default", parts[::-1], tensor_type(n, 2)))


def written_rows(n: int) -> Archive:
    g = Sketch(n, 2)
    table = g.call("sin.default", "x")
    for row in [g.call("select.int", table, tensor_type(2), dim=0, index=i) for i in range(n)]:
        g.call("cos_.default", row)
    return g.archive(table)


def written_list(n: int) -> Archive:
    g = Sketch(2)
    items = [g.call("add.Tensor", "x", other=i) for i in range(n)]
    g.add("aten._foreach_cos_.default", {"as_none": True}, self=[*items, items[0]])
    g.nodes[-1]["outputs"] = []
    return g.archive(g.call("cat.default", items, tensor_type(2 * n)))


def views_of_a_list(n: int) -> Archive:
    g = Sketch(2)
    items = [g.call("add.Tensor", "x", other=i) for i in range(n)]
    views = [g.value(tensor_type(1, 2)) for _ in items]
    g.add("aten.atleast_2d.Sequence", views, tensors=items)
    for view in views:
        g.call("cos_.default", view)
    return g.archive(g.call("cat.default", items, tensor_type(2 * n)))


def writes_along_a_chain_of_views(n: int) -> Archive:
    g = Sketch(2, 2)
    view = table = g.call("sin.default", "x")
    for _ in range(n):
        view = g.call("cos_.default", g.call("view.default", view, size=[2, 2]))
    return g.archive(table)


def writes_beside_doubtful_copies(n: int) -> Archive:
    g = Sketch(2)
    table = g.call("sin.default", "x")
    for _ in range(n):
        g.call("resolve_neg.default", table)
    for _ in range(n):
        g.call("cos_.default", table)
    return g.archive(table)


def live_values(n: int) -> Archive:
    g = Sketch(2)
    items = [g.call("add.Tensor", "x", other=i) for i in range(n)]
    return g.archive(g.call("cat.default", items, tensor_type(2 * n)))


def outputs(n: int) -> Archive:
    g = Sketch(2)
    return g.archive(*(g.call("add.Tensor", "x", other=i) for i in range(n)))


def same_output(n: int) -> Archive:
    g = Sketch(2)
    return g.archive(*[g.call("sin.default", "x")] * n)


def loops(n: int) -> Archive:
    g, body, test, x = Sketch(), Sketch(), Sketch(), "x"
    blocks = {
        "cond_fn": (test, test.call("gt.Scalar", "x", tensor_type(dtype=BOOL), other=0)),
        "body_fn": (body, body.call("sub.Tensor", "x", other=1)),
    }
    graphs = {
        k: {"as_graph": {"graph": graph(b.nodes, b.types, y)}} for k, (b, y) in blocks.items()
    }
    for _ in range(n):
        carried, x = x, g.value(tensor_type())
        g.add("higher_order.while_loop", x, **graphs, carried=[carried], more=tensors([]))
        for each in g.nodes[-1]["inputs"]:
            each["name"] = ""
    return g.archive(x)


def groups(n: int) -> Archive:
    g = Sketch(n, 4, 4)
    rows = g.call("view.default", "x", tensor_type(4 * n, 4), size=[4 * n, 4])
    sums = g.call("sum.dim_IntList", "x", tensor_type(n), dim=[1, 2])
    ends = g.call(
        "_to_copy.default", sums, tensor_type(n, dtype=INT32), dtype={"as_scalar_type": INT32}
    )
    return g.archive(g.call("_grouped_mm.default", rows, mat2="x", offs=ends))


GRAPHS: dict[str, Callable[[int], Archive]] = {
    "written_buffers": written_buffers,
    "written_rows": written_rows,
    "written_unbind": partial(written_parts, "unbind.int", lambda n: {}),
    "written_split": partial(written_parts, "split.Tensor", lambda n: {"split_size": 1}),
    "written_chunks": partial(written_parts, "chunk.default", lambda n: {"chunks": n}),
    "written_sizes": partial(
        written_parts, "split_with_sizes.default", lambda n: {"split_sizes": [1] * n}
    ),
    "written_sections": partial(written_parts, "tensor_split.sections", lambda n: {"sections": n}),
    "written_places": partial(
        written_parts, "tensor_split.indices", lambda n: {"indices": list(range(1, n))}
    ),
    **{
        each.__name__: each
        for each in (
            parts_read_after_a_write,
            written_list,
            views_of_a_list,
            writes_along_a_chain_of_views,
            writes_beside_doubtful_copies,
            live_values,
            outputs,
            same_output,
            loops,
            groups,
        )
    },
}


def formats_of(name: str) -> list[str]:
    """ExecuTorch needs a bound for the size of each group."""
    return ["onnx"] if name == "groups" else ["onnx", "pte"]


def _seconds(archive: Path, to: str) -> float:
    """Of processor time, which a busy machine stretches less."""
    command = [pt2c_program(), "convert", archive, "-o", archive.with_suffix(f".{to}")]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime if status == 0 else float("nan")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=4000)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    is_linear = True
    with tempfile.TemporaryDirectory() as folder:
        for name in (each for each in GRAPHS if options.only in each):
            counts = options.count, 4 * options.count
            archives = [GRAPHS[name](n).save(Path(folder, f"{n}.pt2")) for n in counts]
            for to in formats_of(name):
                small, large = (_seconds(each, to) for each in archives)
                print(f"{name:30} {to:4} {large:7.2f} s, {large / small:4.1f} times", flush=True)
                is_linear = is_linear and large / small < 6
    return int(not is_linear)


if __name__ == "__main__":
    sys.exit(main())
