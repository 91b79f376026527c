"use strict";
// Draws the part of a scene that is in view, and the strip that stands for the whole graph.

const ARROW_LENGTH = 6;

const endsInBox = (line) => line.end && !line.end.isOpen;

function curveOf(line) {
  const { x1, x2, top, bend } = line;
  const bottom = line.bottom - (endsInBox(line) ? ARROW_LENGTH : 0);
  const middle = (bend + bottom) / 2;
  return `M${x1} ${top}V${bend}C${x1} ${middle} ${x2} ${middle} ${x2} ${bottom}`;
}

function drawLines(lines, extraClass) {
  const path = (kind, some, outline) =>
    svg("path", { class: `wires ${kind} ${extraClass}`, d: some.map(outline).join("") });
  const arrow = ({ x2, bottom }) => `M${x2} ${bottom}l-3.2 ${-ARROW_LENGTH}h6.4z`;
  return [
    path(
      "tensors",
      lines.filter((line) => !line.wire.isSize),
      curveOf,
    ),
    path(
      "sizes",
      lines.filter((line) => line.wire.isSize),
      curveOf,
    ),
    path("heads", lines.filter(endsInBox), arrow),
  ];
}

/** Tells the lines that lead to or from `item`. */
function touching(item) {
  if (!item || item.isOpen) return () => false;
  const feeding = new Set(nodesIn(item).flatMap((n) => n.inputs.map((each) => shownAs(each.leaf))));
  return ({ wire, group, end, bottom }) => {
    if (wire.source === item) return true;
    if (!feeding.has(wire.source)) return false;
    if (end) return holds(end, item);
    // Of a trunk, only the part down to the branch that leads to the item.
    const branch = [...wire.ends].find((each) => holds(each, item));
    return branch ? bottom < branch.y : holds(group, wire.source);
  };
}

/** A bar along a folded group, with a part for each status of its nodes. */
function drawShares(item, statuses) {
  const [least, gap] = [4, 1.5];
  const tones = [...grouped(statuses, ([status]) => status.tone)].sort();
  const countOf = (pairs) => sum(pairs, ([, some]) => some.length);
  const spare = item.width - 24 - tones.length * (least + gap) + gap;
  let x = 12;
  return tones.map(([tone, pairs]) => {
    const width = least + (spare * countOf(pairs)) / countOf(statuses);
    x += width + gap;
    const place = { x: x - width - gap, y: item.height - 8, width, height: 3, rx: 1.5 };
    return svg("rect", { class: `share ${tone}`, ...place });
  });
}

/** A bar along the top, as long as the item's largest loss is beside the model's. */
function drawLoss(item) {
  const loss = losses.size && largestLoss(nodesIn(item).map(lossOf));
  const width = Math.max(3, ((item.width - 24) * loss) / worstLoss);
  const title = svg("title", {}, `Quantisation loses ${lossText(loss)} of a layer's result`);
  return loss > 0 && svg("rect", { class: "loss", x: 12, y: 2, width, height: 3, rx: 1.5 }, title);
}

function drawLabels(item, badge) {
  const x = item.node ? 12 : 26;
  const note = svg("tspan", { class: "note", dx: 6 }, shortened(item.note));
  return [
    svg("text", { x, y: 18 }, shortened(item.title), note),
    !item.isOpen && svg("text", { class: "type", x, y: 33 }, shortened(item.detail)),
    !item.isOpen && svg("text", { class: "badge", x: item.width - 9, y: 17 }, badge),
  ];
}

/** The gravest among a closed item's statuses, or the one that all its nodes have. */
function mainStatus(statuses) {
  const kinds = statuses.map(([status]) => status);
  const gravest = [STATUS.error, STATUS.warning, STATUS.cpu].find((each) => kinds.includes(each));
  return gravest ?? (kinds.length === 1 ? kinds[0] : undefined);
}

function drawItem(item, hasLabels) {
  const { width, height, node, isOpen } = item;
  const statuses = isOpen ? [] : byStatus(nodesIn(item));
  const status = mainStatus(statuses);
  const kind = isOpen ? "open" : !node ? "closed" : node.op ? "call" : "port";
  const isDimmed =
    state.matches && !isOpen && !nodesIn(item).some((each) => state.matches.has(each));
  const isSelected = item === state.selected;
  const rx = { open: 10, closed: 8, call: 6, port: 16 }[kind];
  const element = svg(
    "g",
    {
      id: isSelected ? "selected" : undefined,
      class: `item ${kind} ${status?.tone ?? "plain"} ${isDimmed ? "dimmed" : ""}`,
      transform: `translate(${item.x} ${item.y})`,
      role: "treeitem",
      "aria-label": [item.title, item.note, item.detail, status?.label].filter(Boolean).join(", "),
      "aria-level": item.depth,
      "aria-expanded": node ? undefined : Boolean(isOpen),
      "aria-selected": isSelected,
    },
    kind === "closed" && svg("rect", { class: "box", x: 3, y: 3, width, height, rx }),
    svg("rect", { class: "box", width, height, rx }),
    isOpen && svg("rect", { class: "handle", width, height: HEADER_HEIGHT }),
    kind === "closed" && drawShares(item, statuses),
    !isOpen && drawLoss(item),
    !node && svg("path", { class: "chevron", d: isOpen ? "M11 11.5l4 4 4-4" : "M13 9.5l4 4-4 4" }),
    hasLabels && drawLabels(item, status?.badge),
    isSelected &&
      svg("rect", {
        class: "ring",
        x: -3,
        y: -3,
        width: width + 6,
        height: height + 6,
        rx: rx + 3,
      }),
  );
  return Object.assign(element, { item });
}

const overlaps = (area, left, top, right, bottom) =>
  left < area.right && right > area.left && top < area.bottom && bottom > area.top;
const isIn = (area, { x, y, width, height }) => overlaps(area, x, y, x + width, y + height);

function drawScene(scene, area, hasLabels) {
  const items = scene.items.filter((item) => isIn(area, item) || item === state.selected);
  const lines = scene.lines.filter(({ x1, x2, top, bottom }) =>
    overlaps(area, Math.min(x1, x2), top, Math.max(x1, x2), bottom),
  );
  setChildren(
    byId("drawing"),
    drawLines(lines, ""),
    items.map((item) => drawItem(item, hasLabels)),
    drawLines(lines.filter(touching(state.selected)), "lit"),
  );
}

function drawStrip() {
  const toneOf = ({ node }) => {
    if (state.matches) return state.matches.has(node) ? "match" : "plain";
    return node.op ? statusOf(node).tone : "plain";
  };
  const outlineOf = (some) => some.map((leaf) => `M0 ${leaf.first}h1v1h-1z`).join("");
  const paths = [...grouped(leaves, toneOf)].sort(([a], [b]) => +(a === "error") - +(b === "error"));
  byId("strip").setAttribute("viewBox", `0 0 1 ${leaves.length}`);
  setChildren(
    byId("strip-nodes"),
    paths.map(([tone, some]) => svg("path", { class: tone, d: outlineOf(some) })),
  );
}

/** Frames the part of the strip that is in view. */
function drawStripWindow(scene, area) {
  const seen = scene.items.filter((item) => !item.isOpen && isIn(area, item));
  const isPart = seen.length > 0 && seen.at(-1).last - seen[0].first + 1 < leaves.length;
  const [first, end] = isPart ? [seen[0].first, seen.at(-1).last + 1] : [0, 0];
  filled(byId("strip-window"), { y: first, height: end - first }, []);
}

function drawLegend() {
  const MOST_ROWS = 7;
  const rows = byStatus(calls).sort(([a], [b]) => +!a.isProblem - +!b.isProblem);
  const row = ([status, some]) =>
    html(
      "li",
      { class: status.tone },
      `${status.label} `,
      muted(`· ${counted(some.length, "node")}`),
    );
  const more = rows.length > MOST_ROWS && muted(`and ${rows.length - MOST_ROWS} more`);
  setChildren(byId("legend"), rows.slice(0, MOST_ROWS).map(row), more);
  byId("legend").hidden = !rows.length;
}
