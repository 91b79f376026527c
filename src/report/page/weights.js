"use strict";
// Weights by module: as a chart with a row for each level, and as a tree to unfold.

/** A tied weight's bytes count where it first appears. */
function weightTree() {
  const newBranch = (name, path) => ({ name, path, bytes: 0, count: 0, children: new Map() });
  const top = newBranch("", "");
  for (const weight of data.weights) {
    const chain = [top];
    for (const name of weight.name.split(".")) {
      const { children, path } = chain.at(-1);
      if (!children.has(name)) children.set(name, newBranch(name, path ? `${path}.${name}` : name));
      chain.push(children.get(name));
    }
    chain.at(-1).weight = weight;
    for (const branch of weight.tiedTo ? [] : chain) {
      branch.bytes += weight.bytes;
      branch.count++;
    }
  }
  const joined = (branch) => {
    const children = [...branch.children.values()].map(joined);
    if (children.length !== 1 || branch === top) return { ...branch, children };
    return { ...children[0], name: `${branch.name}.${children[0].name}` };
  };
  return joined(top);
}

/** Parts take their parent's colour, unless that is so much of the model that it says nothing. */
function colourWeights(top) {
  let used = 0;
  const colour = (branch) => {
    for (const child of branch.children) {
      const isMost = child.children.length > 0 && child.bytes > 0.7 * top.bytes;
      child.tone = branch.tone !== "plain" ? branch.tone : isMost ? "plain" : hue(used++);
      colour(child);
    }
  };
  colour(Object.assign(top, { tone: "plain" }));
}

function icicle(top) {
  const [ROW_HEIGHT, MOST_ROWS, THINNEST] = [29, 6, 0.002];
  const bars = [];
  const add = (branch, depth, left) => {
    for (const child of branch.children) {
      const share = child.bytes / top.bytes;
      if (share >= THINNEST && depth < MOST_ROWS) {
        bars.push({ child, depth, left, share });
        add(child, depth + 1, left);
      }
      left += share;
    }
  };
  add(top, 0, 0);
  const draw = ({ child, depth, left, share }) => {
    const style = `left:${100 * left}%;width:${100 * share}%;top:${depth * ROW_HEIGHT}px;--strength:${48 - 6 * depth}%`;
    const title = `${child.path}: ${bytesText(child.bytes)}`;
    return html("div", { class: child.tone, style, title }, share > 0.02 && child.name);
  };
  const height = ROW_HEIGHT * largest(bars, ({ depth }) => depth + 1);
  return html(
    "div",
    { class: "icicle", style: `height:${height}px`, "aria-hidden": true },
    bars.map(draw),
  );
}

function weightRow(branch, depth, total) {
  const { weight, children } = branch;
  const kind = weight
    ? weight.type + (weight.tiedTo ? `, tied to ${weight.tiedTo}` : "")
    : counted(branch.count, "tensor");
  const row = html(
    children.length ? "summary" : "div",
    { class: "weight", style: `--depth:${depth}` },
    html("span", {}, branch.name),
    html("span", { class: "mono muted" }, kind),
    html("span", { class: "number" }, bytesText(branch.bytes)),
    bar(branch.bytes / total, branch.tone),
  );
  if (!children.length) return row;
  const details = html("details", { open: branch.tone === "plain" ? "" : undefined }, row);
  const addRows = () =>
    filled(
      details,
      {},
      children.map((child) => weightRow(child, depth + 1, total)),
    );
  details.addEventListener("toggle", addRows, { once: true });
  return details;
}

function showWeights() {
  const top = weightTree();
  colourWeights(top);
  if (!top.count) return setChildren(byId("weights"), card("The model has no weights"));
  setChildren(
    byId("weights"),
    card(`${bytesText(top.bytes)} in ${counted(top.count, "tensor")}`, icicle(top)),
    card(
      "By module",
      top.children.map((child) => weightRow(child, 0, top.bytes || 1)),
    ),
  );
}
