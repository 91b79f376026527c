"use strict";
// The panel beside the graph: about the selected node or module, or else about the target.

const section = (title, isShown, content) => Boolean(isShown) && [html("h3", {}, title), content()];
const remark = (tone, ...lines) =>
  html(
    "div",
    { class: `remark ${tone}` },
    lines.flat().map((line) => line && html("p", {}, line)),
  );
const paragraphOf = (label, ...text) => html("span", {}, html("b", {}, label), " ", text);

const advice = (help) => help && paragraphOf("Help:", prose(help));

const nodeLink = (node) => link(node.name, () => showInGraph(node.leaf));
const nodeLinks = (some) => html("div", { class: "links" }, firstOf(some, 12, nodeLink));

function sourceBlock({ file, line, function: name, text }) {
  // The folders are rarely what tells two files apart.
  const shortFile = file.split(/[\\/]/).slice(-2).join("/");
  return html(
    "div",
    { class: "source" },
    html(
      "div",
      { class: "mono muted", title: file },
      `${shortFile}:${line}`,
      name && `, in ${name}`,
    ),
    text && html("pre", {}, html("span", {}, String(line)), code(text)),
  );
}

function diagnosticRemark({ code, severity, message, notes, help }) {
  return remark(
    severity,
    paragraphOf(code, message),
    notes.map((note) => muted(note)),
    advice(help),
  );
}

function remarksOn(node) {
  const { target } = state;
  const status = statusOf(node);
  const diagnostics = target.remarks.get(node.id) ?? [];
  if (!target.npu) {
    if (diagnostics.length) return diagnostics.map(diagnosticRemark);
    const why = target.judged ? `by ${target.name}` : "since the graph is not well formed";
    return remark(status.tone, paragraphOf(status.label, why));
  }
  const unplaced = { reason: "it is inside control flow, or only wraps a region" };
  const { reason, help } = target.places.get(node.id) ?? unplaced;
  const others = diagnostics.filter((each) => !reason || !each.message.includes(reason));
  return [
    remark(status.tone, paragraphOf(status.label + (reason && ":"), reason), advice(help)),
    others.map(diagnosticRemark),
  ];
}

function nodeDetails(node) {
  const { op, results, inputs, users } = node;
  const argumentRow = ([name, text], i) => [name || String(i), code(text)];
  return [
    html("h2", {}, node.name),
    html("p", { class: "mono muted" }, op ?? `an ${node.kind} of the model`),
    op && remarksOn(node),
    section("Source", sources[node.source], () => sourceBlock(sources[node.source])),
    section("Module", moduleOf(node), () => code(moduleOf(node))),
    section("Quantisation", lossOf(node), () => {
      const { bits, perMillion } = lossOf(node);
      return html("p", {}, `${bits} bits, with an error of ${lossText(perMillion)} of its result`);
    }),
    section("Arguments", node.arguments?.length, () =>
      definitions(node.arguments.map(argumentRow)),
    ),
    section(op ? "Results" : "Type", results.length, () =>
      results.map((type) => html("p", {}, code(type))),
    ),
    section("Takes from", inputs.length, () => nodeLinks(inputs)),
    section("Used by", users.length, () => nodeLinks(users)),
  ];
}

function operatorTable(some) {
  const row = ([op, same]) => [link(op, () => searchFor(op)), whole(same.length)];
  return table(["Operator", "#Nodes"], byOperator(some).map(row));
}

function groupDetails(group) {
  const inside = nodesIn(group).filter((node) => node.op);
  const { path, type, subgraph } = group.scope ?? {};
  const weights = subgraph ? [] : data.weights.filter(({ name }) => name.startsWith(`${path}.`));
  const problems = inside.filter((node) => statusOf(node).isProblem);
  const statusRow = ([status, some]) => [
    html("span", { class: `swatch ${status.tone}` }, status.label),
    counted(some.length, "node"),
  ];
  return [
    html("h2", {}, subgraph || path || group.title),
    html("p", { class: "mono muted" }, type ?? "a range of a long list"),
    section(state.target.name, inside.length, () => definitions(byStatus(inside).map(statusRow))),
    section("Problems", problems.length, () => nodeLinks(problems)),
    section(
      "Weights",
      weights.length,
      () =>
        `${bytesText(sum(weights, (weight) => weight.bytes))} in ${counted(weights.length, "tensor")}`,
    ),
    section("Operators", inside.length, () => operatorTable(inside)),
  ];
}

function partitionTable({ partitions, macs }) {
  const members = new Map(byStatus(calls));
  const row = ({ status, inputBytes, outputBytes, macs: own }) => [
    html(
      "span",
      { class: `swatch ${status.tone}` },
      link(status.badge, () => showInGraph(members.get(status)[0].leaf)),
    ),
    percent(own, macs),
    bytesText(inputBytes),
    bytesText(outputBytes),
  ];
  return table(["", "#Work", "#In", "#Out"], partitions.map(row));
}

function portList(kind) {
  const line = (node) => html("div", { class: "links" }, nodeLink(node), code(node.results[0]));
  return firstOf(
    nodes.filter((node) => node.kind === kind),
    5,
    line,
  );
}

function targetDetails(target) {
  const { tone, sentence } = verdictOf(target);
  const brief = ({ code, severity, message, cases }) =>
    remark(
      severity,
      paragraphOf(code, message),
      cases.length > 0 && nodeLinks(cases.slice(0, 1).map(({ node }) => nodes[node])),
    );
  return [
    html("h2", {}, target.name),
    remark(tone, sentence),
    section("Partitions", target.npu?.partitions.length, () => partitionTable(target.npu)),
    section("Diagnostics", target.diagnostics.length, () => firstOf(target.diagnostics, 4, brief)),
    section("Inputs", data.inputs.length, () => portList("input")),
    section("Outputs", data.outputs.length, () => portList("output")),
    byId("keys").content.cloneNode(true),
  ];
}

function showDetails() {
  const { selected, target } = state;
  const details = byId("details");
  if (!selected) setChildren(details, targetDetails(target));
  else setChildren(details, selected.node ? nodeDetails(selected.node) : groupDetails(selected));
  details.scrollTop = 0;
}
