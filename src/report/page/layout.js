"use strict";
// Lays out what is unfolded, innermost groups first, each as one box of the group around it.

const BOX_HEIGHT = 42;
const BADGE_WIDTH = 32;
const HEADER_HEIGHT = 26;
const PADDING = 14;
const ROW_GAP = 24;
const LONGEST_LABEL = 36;

const ruler = document.createElement("canvas").getContext("2d");
const pageStyle = getComputedStyle(document.documentElement);
const FONTS = {
  title: `600 13px ${pageStyle.fontFamily}`,
  note: `11px ${pageStyle.fontFamily}`,
  detail: `10.5px ${pageStyle.getPropertyValue("--mono")}`,
};
const knownWidths = new Map();

const shortened = (text) =>
  text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;

function widthOf(item, part) {
  const text = shortened(item[part]);
  if (!knownWidths.has(part + text)) {
    ruler.font = FONTS[part];
    knownWidths.set(part + text, ruler.measureText(text).width);
  }
  return knownWidths.get(part + text);
}

/**
 * Gives each open group its `wires`. A wire carries the results of one shown item, its `source`. It
 * has a `start` among the children or else enters the group, has `ends`, and perhaps `leaves`.
 */
function findWires() {
  for (const group of groups) group.wires = new Map();
  const shown = nodes.map((node) => shownAs(node.leaf));
  for (const node of nodes) {
    for (const input of node.inputs) {
      const source = shown[input.id];
      // A dynamic size is used all over a model, and its wires would hide the others.
      const isSize = isNumber(input) && input.kind === "call" && node.kind === "call";
      if (isSize && input.leaf.parent !== node.leaf.parent) continue;
      const wireIn = ({ wires }) => {
        if (!wires.has(source)) wires.set(source, { source, isSize, ends: new Set() });
        return wires.get(source);
      };
      let [start, end] = [source, shown[node.id]];
      if (start === end) continue;
      while (start.parent !== end.parent) {
        if (start.depth >= end.depth) {
          Object.assign(wireIn(start.parent), { start, leaves: true });
          start = start.parent;
        } else {
          wireIn(end.parent).ends.add(end);
          end = end.parent;
        }
      }
      Object.assign(wireIn(start.parent), { start }).ends.add(end);
    }
  }
}

/** Sets each row's `y` and `height`, and returns the height of all. */
function stackRows(rows) {
  let y = HEADER_HEIGHT;
  rows.forEach((row, i) => {
    const slant = (s) => Math.abs(s.top.x + s.topShift - s.bottom.x - s.bottomShift);
    const widest = largest(row, (cell) => largest(cell.ups, slant));
    const isAtEdge = i === 1 || i === rows.length - 1;
    if (i > 0) y += (isAtEdge ? PADDING / (i === 1 ? 2 : 1) : ROW_GAP) + Math.min(36, widest / 9);
    Object.assign(row, { y, height: largest(row, (cell) => cell.height) });
    y += row.height;
  });
  return y;
}

/** Sets `width` and `height`; for an open group also `rows`, `entries` and `exits`. */
function measure(item) {
  const heading = item.parent ? widthOf(item, "title") + widthOf(item, "note") : 0;
  if (!item.isOpen) {
    const margins = item.node ? 24 : 40;
    item.width = Math.ceil(Math.max(heading + BADGE_WIDTH, widthOf(item, "detail"), 96) + margins);
    item.height = item.node ? BOX_HEIGHT : BOX_HEIGHT + 6;
    return;
  }
  item.children.forEach(measure);
  const rows = (item.rows = rowsOf(item));
  placeColumns(rows);
  const cells = rows.flat();
  // No wire may enter through the heading.
  const headingWidth = heading + 44;
  const leftOf = (cell) => cell.x - (cell.row === 0 ? headingWidth : cell.width / 2 + PADDING);
  const left = cells.reduce((x, cell) => Math.min(x, leftOf(cell)), Infinity);
  for (const cell of cells) cell.x -= left;
  item.width = Math.max(headingWidth, largest(cells, (c) => c.x + c.width / 2) + PADDING);
  item.height = stackRows(rows);
  const shifts = (row) => new Map(row.map((cell) => [cell.wire.source, cell.x - item.width / 2]));
  item.entries = shifts(rows[0]);
  item.exits = shifts(rows.at(-1));
}

/** A slanted wire meets a closed box on the side that it comes from. */
function meetingShift(cell, towards) {
  const reach = Math.min(cell.width / 2 - 14, Math.max(16, Math.abs(towards) / 4));
  return cell.item && !cell.item.isOpen ? clamp(towards, -reach, reach) : 0;
}

/** A line runs straight down from `top` to `bend`, and from there curves to `x2` and `bottom`. */
function lineOf({ top, bottom, wire, topShift, bottomShift }, group) {
  const [upper, lower] = [group.rows[top.row], group.rows[bottom.row]];
  const [from, to] = [group.x + top.x + topShift, group.x + bottom.x + bottomShift];
  const x1 = from + meetingShift(top, to - from);
  return {
    wire,
    group,
    end: bottom.item,
    x1,
    x2: to + meetingShift(bottom, x1 - to),
    top: group.y + (top.row === 0 ? 0 : upper.y + top.height),
    bend: group.y + upper.y + upper.height,
    bottom: group.y + lower.y,
  };
}

function addToScene(group, scene) {
  for (const cell of group.rows.flat()) {
    for (const segment of cell.downs) scene.lines.push(lineOf(segment, group));
    if (!cell.item) continue;
    cell.item.x = group.x + cell.x - cell.width / 2;
    cell.item.y = group.y + group.rows[cell.row].y;
  }
  for (const child of group.children) {
    scene.items.push(child);
    if (child.isOpen) addToScene(child, scene);
  }
}

/** The shown items in order of execution, each with its place, and the lines between them. */
function layOut() {
  findWires();
  measure(Object.assign(root, { x: 0, y: 0 }));
  const scene = { items: [], lines: [] };
  addToScene(root, scene);
  return scene;
}
