"use strict";
// Arranges the children of one open group in rows, so that every wire runs downwards and few cross.
//
// A cell is a child (`item`), or the place where a wire passes a row. A segment joins a cell to one
// in the next row. The first and the last row hold the wires that enter and leave the group.

/** A node waits at most this many rows for its user. */
const MOST_SLACK = 2;

const newCell = (row, item, wire) => ({
  row,
  item,
  wire,
  width: item?.width ?? 0,
  height: item?.height ?? 0,
  ups: [],
  downs: [],
});

/** A cell for each child, as high as its inputs allow, unless that is far from its users. */
function rankedCells(group) {
  const cells = new Map(group.children.map((child) => [child, newCell(1, child)]));
  for (const cell of cells.values()) Object.assign(cell, { inputs: [], users: [] });
  for (const wire of group.wires.values()) {
    const start = cells.get(wire.start);
    for (const end of wire.ends) {
      cells.get(end).inputs.push(start);
      start?.users.push(cells.get(end));
    }
  }
  for (const cell of cells.values()) {
    cell.row = 1 + largest(cell.inputs, (input) => input?.row ?? 0);
    cell.floats = cell.item.node?.kind !== "input" && cell.inputs.every((input) => input?.floats);
  }
  const bottom = largest([...cells.values()], (cell) => cell.row);
  for (const cell of [...cells.values()].reverse()) {
    const lowest = cell.users.reduce((row, user) => Math.min(row, user.row - 1), bottom);
    const isFarAbove = lowest - cell.row > MOST_SLACK && cell.inputs.length === 1;
    if (cell.users.length && (cell.floats || isFarAbove)) cell.row = lowest;
    if (cell.item.node?.kind === "output") cell.row = bottom;
    cell.chainBelow = 1 + largest(cell.users, (user) => user.chainBelow);
  }
  return cells;
}

function connect(top, bottom, wire) {
  const topShift = top.item?.isOpen ? top.item.exits.get(wire.source) : 0;
  const bottomShift = bottom.item?.isOpen ? bottom.item.entries.get(wire.source) : 0;
  const segment = { top, bottom, wire, topShift, bottomShift };
  top.downs.push(segment);
  bottom.ups.push(segment);
}

/** A wire has one trunk, from which a branch goes to each of its ends. */
function addWire(wire, cells, rows) {
  const pass = (row) => rows[row][rows[row].push(newCell(row, null, wire)) - 1];
  let trunk = cells.get(wire.start) ?? pass(0);
  const ends = [...wire.ends].map((end) => cells.get(end)).sort((a, b) => a.row - b.row);
  if (wire.leaves) ends.push(pass(rows.length - 1));
  for (const end of ends) {
    while (trunk.row < end.row - 1) {
      const next = pass(trunk.row + 1);
      connect(trunk, next, wire);
      trunk = next;
    }
    connect(trunk, end, wire);
  }
}

const number = (row) => row.forEach((cell, i) => (cell.index = i));
const placeAbove = ({ top, topShift }) => top.index + topShift / (top.width + 1);
const placeBelow = ({ bottom, bottomShift }) => bottom.index + bottomShift / (bottom.width + 1);

/** Sorts by the mean place of each cell's neighbours. A cell that has none stays. */
function sortRow(row, side, placeOf) {
  const linked = row.filter((cell) => cell[side].length);
  const places = linked.map((cell) => cell.index);
  for (const cell of linked) cell.mean = sum(cell[side], placeOf) / cell[side].length;
  linked.sort((a, b) => a.mean - b.mean).forEach((cell, i) => (row[places[i]] = cell));
  number(row);
}

function crossings(left, right) {
  const on = (side, placeOf) =>
    sum(left[side], (a) => sum(right[side], (b) => Number(placeOf(a) > placeOf(b))));
  return on("ups", placeAbove) + on("downs", placeBelow);
}

function swapCrossingNeighbours(row) {
  const trySwap = (i) => {
    if (crossings(row[i], row[i - 1]) >= crossings(row[i - 1], row[i])) return;
    [row[i - 1], row[i]] = [row[i], row[i - 1]];
  };
  for (let i = 1; i < row.length; i++) trySwap(i);
  for (let i = row.length - 2; i > 0; i--) trySwap(i);
  number(row);
}

function rowsOf(group) {
  const cells = rankedCells(group);
  const rows = Array.from({ length: largest([...cells.values()], (c) => c.row) + 2 }, () => []);
  for (const cell of cells.values()) rows[cell.row].push(cell);
  for (const wire of group.wires.values()) addWire(wire, cells, rows);
  rows.forEach(number);
  for (let round = 0; round < 3; round++) {
    if (round > 0) for (const row of rows.toReversed()) sortRow(row, "downs", placeBelow);
    for (const row of rows) sortRow(row, "ups", placeAbove);
    rows.forEach(swapCrossingNeighbours);
  }
  return rows;
}
