"use strict";
// The data that pt2c wrote, with its cross references, and what each target says of each node.

const data = JSON.parse(byId("data").textContent);
const { nodes, scopes, sources, targets } = data;
const calls = nodes.filter((node) => node.kind === "call");

nodes.forEach((node, id) => Object.assign(node, { id, users: [] }));
for (const node of nodes) {
  node.inputs = node.inputs.map((id) => nodes[id]);
  for (const input of node.inputs) input.users.push(node);
}

/** What the reader has chosen. */
const state = { target: targets[0], selected: null, matches: null };

const moduleOf = (node) => scopes[node.scope ?? 0].path;
const className = (type) => type.slice(type.lastIndexOf(".") + 1);
/** Such as `add` for `aten::add.Tensor`. */
const shortOp = (op) => (op.includes("::") ? op.split("::")[1].split(".")[0] : className(op));
const isNumber = (node) => node.results.every((type) => /^(int|bool|float)(\(|$)/.test(type));

/** By a module's path: its bits, and the share of its result that quantisation loses. */
const losses = new Map((data.losses ?? []).map((each) => [each.name, each]));
const lossOf = (node) =>
  /linear|conv|embedding|mm$|matmul/.test(node.op ?? "") ? losses.get(moduleOf(node)) : undefined;
const largestLoss = (some) => some.reduce((most, each) => Math.max(most, each?.perMillion ?? 0), 0);
const worstLoss = largestLoss([...losses.values()]);
const lossText = (perMillion) => `${(perMillion / 1e4).toFixed(2)}%`;

/** How a node is coloured: its tone, what the legend calls that, and its mark beside the colour. */
const STATUS = {
  ok: { tone: "ok", label: "Supported", badge: "" },
  unjudged: { tone: "plain", label: "Not checked", badge: "" },
  warning: { tone: "warning", label: "Warning", badge: "!", isProblem: true },
  error: { tone: "error", label: "Refused", badge: "✕", isProblem: true },
  unplaced: { tone: "plain", label: "Not placed", badge: "" },
  cpu: { tone: "warning", label: "CPU", badge: "CPU", isProblem: true },
};

/** Gives `target` each node's `remarks` and `status`, and for an NPU or a delegate its `places`. */
function crossReference(target) {
  target.remarks = new Map();
  target.status = nodes.map(() => (target.judged ? STATUS.ok : STATUS.unjudged));
  for (const diagnostic of target.diagnostics) {
    for (const { node, notes = diagnostic.notes } of diagnostic.cases) {
      target.remarks.set(node, [...(target.remarks.get(node) ?? []), { ...diagnostic, notes }]);
      if (target.status[node] !== STATUS.error) target.status[node] = STATUS[diagnostic.severity];
    }
  }
  if (!target.npu) return;
  target.places = new Map(target.npu.places.map((place) => [place.node, place]));
  target.npu.partitions.forEach((partition, id) => {
    partition.status = { tone: hue(id), label: `Partition ${id}`, badge: `P${id}` };
  });
  target.status = nodes.map(({ id }) => {
    const place = target.places.get(id);
    if (!place) return STATUS.unplaced;
    return target.npu.partitions[place.partition]?.status ?? STATUS.cpu;
  });
}
targets.forEach(crossReference);

const statusOf = (node) => state.target.status[node.id];

/** Pairs of a status and the calls among `some` that have it. */
const byStatus = (some) => [
  ...grouped(
    some.filter((node) => node.kind === "call"),
    statusOf,
  ),
];

/** The same pairs for each operator, the most frequent first. */
const byOperator = (some) =>
  [...grouped(some, (node) => node.op)].sort((a, b) => b[1].length - a[1].length);

/** A target's answer: a tone, a sign, a few words and a sentence. */
function verdictOf(target) {
  const { npu } = target;
  if (npu) {
    const share = percent(npu.npuMacs, npu.macs);
    const count = `${whole(npu.npuNodes)} of ${counted(npu.nodes, "operator")}`;
    const isWhole = npu.npuNodes === npu.nodes;
    return {
      tone: isWhole ? "ok" : "warning",
      sign: isWhole ? "✓" : "!",
      brief: count,
      sentence: `${npu.place[0].toUpperCase()}${npu.place.slice(1)} runs ${count}, not counting quantize and dequantize, in
        ${counted(npu.partitions.length, "partition")}. That is ${share} of the multiply-accumulates.`,
    };
  }
  const counts = [...grouped(target.diagnostics, (each) => each.severity)].sort();
  const remarks = counts.map(([severity, list]) => counted(list.length, severity)).join(", ");
  const verdict = `${target.fits ? "" : "not "}${target.verdict}`;
  return {
    tone: target.fits ? "ok" : "error",
    sign: target.fits ? "✓" : "✕",
    brief:
      [target.fits ? verdict.split(" ")[0] : "", remarks].filter(Boolean).join(", ") || verdict,
    sentence: `The model is ${verdict}${remarks && ` (${remarks})`}.`,
  };
}
