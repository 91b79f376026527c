"""Ways to damage an archive's graph. Each edits its JSON, and returns whether it applied."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
COMPLEX64 = 10


def unwrap(union: Json) -> tuple[str, Any]:
    return next(iter(union.items()))


def rewrap(union: Json, kind: str, value: Any) -> None:
    union.clear()
    union[kind] = value


def tensors(unions: list[Json]) -> list[Json]:
    return [union for union in unions if unwrap(union)[0] == "as_tensor"]


@dataclass
class Site:
    """A node of a graph, and the input and output specs of the same index."""

    module: Json
    graph: Json
    index: int

    @property
    def node(self) -> Json:
        return self.graph["nodes"][self.index]

    @property
    def operands(self) -> list[Json]:
        return tensors([each["arg"] for each in self.node["inputs"]])

    @property
    def result(self) -> str | None:
        found = tensors(self.node["outputs"])
        return unwrap(found[0])[1]["name"] if found else None

    def calls(self, *names: str) -> bool:
        return any(f".{name}." in self.node["target"] for name in names)

    def retarget(self, name: str) -> bool:
        """Makes a unary call another one."""
        if not self.calls("relu", "sigmoid", "tanh"):
            return False
        self.node["target"] = name.replace("OPS", self.node["target"].split(".aten.")[0])
        return True

    def spec(self, side: str) -> Json | None:
        specs = self.module["signature"][f"{side}_specs"]
        is_main = self.graph is self.module["graph"]
        return specs[self.index] if is_main and self.index < len(specs) else None


def sites(module: Json, graph: Json | None = None) -> Iterator[Site]:
    graph = graph or module["graph"]
    for index, node in enumerate(graph["nodes"]):
        yield Site(module, graph, index)
        for kind, value in (unwrap(each["arg"]) for each in node["inputs"]):
            if kind == "as_graph":
                yield from sites(module, value["graph"])


DAMAGES: dict[str, Callable[[Site], bool]] = {
    "in_place_operator": lambda site: site.retarget("OPS.aten.relu_.default"),
    "composite_operator": lambda site: site.retarget("OPS.aten.selu.default"),
    "exempt_operator": lambda site: site.retarget("OPS.aten.dequantize.self"),
    "unknown_operator": lambda site: site.retarget("OPS.mylib.gelu.default"),
    "python_function": lambda site: site.retarget("torch.relu"),
    "method_call": lambda site: site.retarget("relu"),
    "aten_overload": lambda site: site.retarget("torch.ops.aten.sin.default"),
    "memory_format_operator": lambda site: site.retarget("OPS.aten.clone.default"),
    "other_core_operator": lambda site: site.retarget("OPS.aten.cos.default"),
}


def damage(function: Callable[[Site], bool]) -> Callable[[Site], bool]:
    DAMAGES[function.__name__] = function
    return function


@damage
def erased_node(site: Site) -> bool:
    return bool(site.result and site.graph["nodes"].pop(site.index))


@damage
def node_moved_last(site: Site) -> bool:
    site.graph["nodes"].append(site.graph["nodes"].pop(site.index))
    return site.index + 1 < len(site.graph["nodes"])


@damage
def repeated_node(site: Site) -> bool:
    site.graph["nodes"].insert(site.index, copy.deepcopy(site.node))
    return bool(site.result)


@damage
def unknown_operand(site: Site) -> bool:
    for operand in site.operands[:1]:
        rewrap(operand, "as_tensor", {"name": "nowhere"})
    return bool(site.operands)


@damage
def no_recorded_type(site: Site) -> bool:
    return bool(site.graph["tensor_values"].pop(site.result, None))


@damage
def missing_argument(site: Site) -> bool:
    return site.calls("aten") and bool(site.operands and site.node["inputs"].pop(0))


@damage
def string_for_tensor(site: Site) -> bool:
    if not (site.calls("aten") and site.operands):
        return False
    rewrap(site.operands[0], "as_string", "text")
    return True


@damage
def scalar_for_tensor(site: Site) -> bool:
    if not site.calls("add", "mul") or len(site.operands) != 2:
        return False
    rewrap(site.operands[1], "as_float", 2.0)
    return True


@damage
def result_of_another_dtype(site: Site) -> bool:
    if not site.calls("relu", "sigmoid", "tanh", "cat", "addmm", "convolution"):
        return False
    site.graph["tensor_values"][site.result]["dtype"] = COMPLEX64
    return True


@damage
def no_stack_trace(site: Site) -> bool:
    return bool(site.node["metadata"].pop("stack_trace", None))


@damage
def missing_input_spec(site: Site) -> bool:
    return bool(site.spec("input") and site.module["signature"]["input_specs"].pop(site.index))


@damage
def missing_output_spec(site: Site) -> bool:
    return bool(site.spec("output") and site.module["signature"]["output_specs"].pop(site.index))


def _parameter(site: Site) -> Json | None:
    kind, value = unwrap(site.spec("input") or {"": None})
    return value if kind == "parameter" else None


@damage
def misnamed_input(site: Site) -> bool:
    if parameter := _parameter(site):
        parameter["arg"]["name"] = "nowhere"
    return bool(parameter)


@damage
def missing_weight(site: Site) -> bool:
    if parameter := _parameter(site):
        parameter["parameter_name"] = "nowhere"
    return bool(parameter)


@damage
def weight_of_another_rank(site: Site) -> bool:
    if parameter := _parameter(site):
        meta = site.graph["tensor_values"][parameter["arg"]["name"]]
        for key in ("sizes", "strides"):
            meta[key].append(copy.deepcopy(meta[key][-1]))
    return bool(parameter)
