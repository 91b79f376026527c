"use strict";
// The heading, and what `pt2c inspect` shows: inputs, outputs, dimensions and operators.

function showHeading() {
  const weightBytes = sum(data.weights, (weight) => (weight.tiedTo ? 0 : weight.bytes));
  document.title = `${data.title} · pt2c report`;
  byId("title").textContent = data.title;
  byId("facts").textContent = [
    counted(calls.length, "node"),
    data.parameters > 0 && `${scaled(data.parameters)} parameters`,
    weightBytes > 0 && `${bytesText(weightBytes)} of weights`,
    data.torch && `PyTorch ${data.torch}`,
    `pt2c ${data.version}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function showSummary() {
  const listing = (title, headings, rows) => rows.length > 0 && card(title, table(headings, rows));
  const port = ({ name, type, updates }) => [
    code(name),
    [code(type), updates && muted(`, the new value of ${updates}`)],
  ];
  const dimension = ({ symbol, place, range }) => [code(symbol), code(place), range];
  const operators = byOperator(calls);
  const operator = ([op, same]) => [
    link(op, () => searchFor(op)),
    whole(same.length),
    bar(same.length / operators[0][1].length, hue(0)),
  ];
  const ports = html(
    "div",
    {},
    listing("Inputs", ["Name", "Type"], data.inputs.map(port)),
    listing("Outputs", ["Name", "Type"], data.outputs.map(port)),
    listing(
      "Dynamic dimensions",
      ["Symbol", "Input and axis", "Range"],
      data.dimensions.map(dimension),
    ),
  );
  const counts = listing("Operators", ["Operator", "#Nodes", ""], operators.map(operator));
  setChildren(byId("model"), html("div", { class: "columns" }, ports, counts));
}
