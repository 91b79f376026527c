"""ExecuTorch's own pipeline for Neutron, up to the point where it needs NXP's converter."""

import operator
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from executorch import exir
from executorch.exir.program._program import _gen_edge_manager_for_partitioners
from torch._export import utils
from torch.export import ExportedProgram

from neutron import sdk

sdk.install()

from executorch.backends.nxp import nxp_backend  # noqa: E402
from executorch.backends.nxp.backend.neutron_target_spec import NeutronTargetSpec  # noqa: E402
from executorch.backends.nxp.edge_passes import neutron_edge_pass_manager as passes  # noqa: E402
from executorch.backends.nxp.neutron_partitioner import NeutronPartitioner  # noqa: E402
from executorch.backends.nxp.quantizer.neutron_quantizer import NeutronQuantizer  # noqa: E402
from executorch.backends.nxp.quantizer.utils import calibrate_and_quantize  # noqa: E402

# For each node, the partitions of the nodes that it was lowered to. None is the CPU.
Placement = dict[str, list[str | None]]

# Every pass hands this on, so it can carry a node's name through the lowering.
TRAIL = "stack_trace"


def quantize(model: torch.nn.Module, samples: Sequence[tuple[torch.Tensor, ...]]) -> Any:
    program = torch.export.export(model.eval(), samples[0])
    return calibrate_and_quantize(program, samples, NeutronQuantizer(NeutronTargetSpec(sdk.CHIP)))


class Pipeline:
    def __init__(self, program: ExportedProgram) -> None:
        self._partitioner = NeutronPartitioner(
            nxp_backend.generate_neutron_compile_spec(sdk.CHIP),
            NeutronTargetSpec(sdk.CHIP),
            preserve_ops=nxp_backend.default_preserve_ops,
        )
        config = exir.EdgeCompileConfig(
            _check_ir_validity=False,
            _core_aten_ops_exception_list=nxp_backend.core_aten_ops_exception_list,
        )
        # The first step of to_edge_transform_and_lower, whose last one needs the real SDK.
        self.edge = _gen_edge_manager_for_partitioners(
            {"forward": [self._partitioner]}, {"forward": program}, config, None
        )

    def partition(self) -> torch.fx.Graph:
        program = self.edge.transform(passes.NeutronEdgePassManager()).exported_program()
        return self._partitioner.partition(program).tagged_exported_program.graph


def _calls(graph: torch.fx.Graph) -> list[torch.fx.Node]:
    return [node for node in graph.nodes if node.op == "call_function"]


def _is_qdq(node: torch.fx.Node) -> bool:
    return "quantize_per_" in str(node.target)


_make_view = passes.ConvertReshapingNodesToViewPass._create_view_copy_node


def _make_view_with_trail(*args: Any) -> torch.fx.Node:
    """This is the one new node that does not get the trail of the node that it replaces."""
    view: torch.fx.Node = _make_view(*args)
    view.meta[TRAIL] = view.prev.meta[TRAIL]
    return view


@mock.patch.object(
    passes.ConvertReshapingNodesToViewPass, "_create_view_copy_node", _make_view_with_trail
)
# PyTorch would load all its operators 200 times for each graph, which is half the time of a case.
@mock.patch.object(utils, "_materialize_cpp_cia_ops", cache(utils._materialize_cpp_cia_ops))
def placements(program: ExportedProgram, edge_archive: Path) -> dict[str, Any]:
    """A Placement for the nodes of `program`, and one for those of its Edge form, which is saved.

    Under `lowered_from` is the node that each of the Edge form came from.
    """
    for node in _calls(program.graph):
        node.meta[TRAIL] = node.name
    conversions = {node.name for node in _calls(program.graph) if _is_qdq(node)}
    pipeline = Pipeline(program)
    edge = pipeline.edge.exported_program()
    exir.save(edge, edge_archive)
    for node in _calls(edge.graph):
        # The Edge archive names a node with several results after the first.
        first = [u for u in node.users if u.target is operator.getitem and u.args[1] == 0]
        node.meta = {**node.meta, TRAIL: f"{node.meta.get(TRAIL)} {(first or [node])[0].name}"}

    found: dict[str, Placement] = {"exported": {}, "edge": {}}
    lowered_from = {}
    for node in _calls(pipeline.partition()):
        names = node.meta[TRAIL].split()
        lowered_from[names[1]] = names[0]
        is_inserted = _is_qdq(node) and names[0] not in conversions
        if node.target is not operator.getitem and not is_inserted:
            for placement, name in zip(found.values(), names, strict=True):
                placement.setdefault(name, []).append(node.meta.get("delegation_tag"))
    return found | {"lowered_from": lowered_from}
