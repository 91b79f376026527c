"use strict";
// The chosen target's diagnostics, each with its source lines and their nodes.

function diagnosticCard({ code, severity, message, notes, help, cases }) {
  const lineOfNode = ({ source }) =>
    sources[source] && `${sources[source].file}:${sources[source].line}`;
  const byLine = [
    ...grouped(
      cases.map(({ node }) => nodes[node]),
      lineOfNode,
    ),
  ];
  const place = ([line, some]) =>
    html("div", {}, line && sourceBlock(sources[some[0].source]), nodeLinks(some));
  return html(
    "article",
    { class: `card diagnostic ${severity}` },
    html(
      "h2",
      {},
      paragraphOf(`${severity}[${code}]`, message),
      cases.length > 1 && muted(` (${counted(cases.length, "node")})`),
    ),
    firstOf(byLine, 3, place),
    notes.map((note) => html("p", { class: "muted" }, `Note: ${note}`)),
    help && html("p", {}, advice(help)),
  );
}

function showDiagnostics() {
  const { target } = state;
  const { diagnostics } = target;
  const hint =
    diagnostics.length > 0 && muted(" ", code("pt2c explain CODE"), " tells more of a code.");
  byId("diagnostic-count").textContent = whole(diagnostics.length);
  setChildren(
    byId("diagnostics"),
    card(target.name, html("p", {}, verdictOf(target).sentence, hint)),
    firstOf(diagnostics, 50, diagnosticCard),
  );
}
