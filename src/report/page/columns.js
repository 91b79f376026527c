"use strict";
// Gives each cell of rows.js its `x`, that of its middle. Cells that a straight wire should join
// form a column. Columns are packed to the left, and then slide towards what they are wired to.

function gapBetween(left, right) {
  const boxes = Number(Boolean(left.item)) + Number(Boolean(right.item));
  return (left.width + right.width) / 2 + [9, 16, 18][boxes];
}

/** Trunks first, then the longest chain of nodes, and last the dead ends and the wires of sizes. */
function needToBeStraight({ top, bottom, wire }) {
  if (!top.item && !bottom.item && top.ups.length && bottom.downs.length) return 4;
  const isDeadEnd = bottom.item && !bottom.downs.length && bottom.item.node?.kind !== "output";
  if (wire.isSize || isDeadEnd) return 0;
  const isTrunk = (cell) => !cell.item && cell.ups.length && cell.downs.length;
  if (isTrunk(top) || isTrunk(bottom)) return 1;
  return (top.floats ? 2 : 3) - 1 / (2 + (bottom.chainBelow ?? 0));
}

/** Continues columns of the row above into `row`. No two may cross, or share a cell. */
function extendColumns(row) {
  const straight = [];
  const segments = row.flatMap((cell) => cell.ups);
  for (const segment of segments) segment.need = needToBeStraight(segment);
  for (const segment of segments.sort((a, b) => b.need - a.need)) {
    const { top, bottom } = segment;
    const at = straight.findLastIndex((other) => other.top.index < top.index) + 1;
    const [left, right] = [straight[at - 1], straight[at]];
    if (left && left.bottom.index >= bottom.index) continue;
    if (right && (right.top === top || right.bottom.index <= bottom.index)) continue;
    straight.splice(at, 0, segment);
    segment.isStraight = true;
    bottom.column = top.column;
    bottom.shift = top.shift + segment.topShift - segment.bottomShift;
  }
}

/** Each column comes after those that it has on its left. */
function columnsOf(rows) {
  const columns = [];
  for (const row of rows) {
    extendColumns(row);
    row.forEach((cell, i) => {
      if (!cell.column) {
        Object.assign(cell, { column: { cells: [], waiting: 0, x: 0 }, shift: 0 });
        columns.push(cell.column);
      }
      Object.assign(cell, { left: row[i - 1], right: row[i + 1] });
      cell.column.cells.push(cell);
      if (cell.left) cell.column.waiting++;
    });
  }
  const ordered = columns.filter((column) => column.waiting === 0);
  for (const column of ordered) {
    for (const { right } of column.cells) {
      if (right && --right.column.waiting === 0) ordered.push(right.column);
    }
  }
  return ordered;
}

const middleOf = (cell) => cell.column.x + cell.shift;

/** The lowest and the highest `x` at which a column touches no neighbour. */
function roomOf(column) {
  let [low, high] = [-Infinity, Infinity];
  for (const cell of column.cells) {
    const { left, right, shift } = cell;
    if (left) low = Math.max(low, middleOf(left) + gapBetween(left, cell) - shift);
    if (right) high = Math.min(high, middleOf(right) - gapBetween(cell, right) - shift);
  }
  return [low, high];
}

function slide(column) {
  const slant = (s) => middleOf(s.top) + s.topShift - middleOf(s.bottom) - s.bottomShift;
  const pulls = [];
  for (const cell of column.cells) {
    for (const up of cell.ups) if (!up.isStraight) pulls.push(slant(up));
    for (const down of cell.downs) if (!down.isStraight) pulls.push(-slant(down));
  }
  pulls.sort((a, b) => a - b);
  if (pulls.length) column.x = clamp(column.x + pulls[pulls.length >> 1], ...roomOf(column));
}

function placeColumns(rows) {
  const columns = columnsOf(rows);
  for (const column of columns) column.x = Math.max(0, roomOf(column)[0]);
  for (let round = 0; round < 3; round++) {
    columns.toReversed().forEach(slide);
    columns.forEach(slide);
  }
  for (const row of rows) {
    for (const cell of row) cell.x = middleOf(cell);
  }
}
