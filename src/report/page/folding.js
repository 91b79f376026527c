"use strict";
// Folds the nodes into a tree of items. A leaf has a `node`, and a group has `children`. A group
// holds nodes that run one after another, so however the tree is folded, the graph has no cycle.

const MOST_CHILDREN = 200;
const RANGE_LENGTH = 50;
const MOST_SHOWN_AT_FIRST = 40;

const isQdq = (node) => Boolean(node.op?.includes("quantize"));
/** Undefined if it is not known. A quantiser's nodes only claim to be in the top module. */
const scopeOf = (node) => (isQdq(node) && !node.scope ? undefined : node.scope);

/** A quantiser puts these at the top of the graph, but they belong beside their one user. */
const preparesWeight = (node) =>
  isQdq(node) &&
  node.users.length === 1 &&
  node.users[0].kind === "call" &&
  node.inputs.every((input) => input.inputs.length === 0 && preparesWeight(input));

function scopeChain(scope) {
  const chain = [];
  for (; scope; scope = scopes[scope].parent) chain.unshift(scope);
  return chain;
}

/** Each call and the scopes around it, in order. One without a scope joins its neighbours'. */
function placedCalls() {
  const own = calls.filter((node) => !preparesWeight(node));
  const nextScopes = [];
  for (let i = own.length - 1; i >= 0; i--) nextScopes[i] = scopeOf(own[i]) ?? nextScopes[i + 1];
  const placed = [];
  const place = (node, chain) => {
    for (const input of node.inputs.filter(preparesWeight)) place(input, chain);
    placed.push({ node, chain });
  };
  own.forEach((node, i) => {
    const before = placed.at(-1)?.chain ?? [];
    const isKnown = scopeOf(node) !== undefined;
    place(
      node,
      scopeChain(nextScopes[i]).filter((scope, depth) => isKnown || scope === before[depth]),
    );
  });
  return placed;
}

function nestedByScope(placed) {
  const open = [{ children: [] }];
  for (const { node, chain } of placed) {
    let depth = 0;
    while (depth < chain.length && open[depth + 1]?.scope === scopes[chain[depth]]) depth++;
    open.length = depth + 1;
    for (const scope of chain.slice(depth)) {
      const group = { scope: scopes[scope], children: [] };
      open.at(-1).children.push(group);
      open.push(group);
    }
    open.at(-1).children.push({ node });
  }
  return open[0].children;
}

/** Among many modules, a long run of loose nodes would hide the structure. It becomes a range. */
function withRunsFolded(items) {
  const [MANY_MODULES, LONG_RUN] = [5, 10];
  if (items.filter((item) => item.children).length < MANY_MODULES) return items;
  const runs = [];
  const isLoose = (item) => item?.node && !item.isModule;
  items.forEach((item, i) => {
    if (isLoose(item) && isLoose(items[i - 1])) runs.at(-1).push(item);
    else runs.push([item]);
  });
  return runs.flatMap((some) => (some.length < LONG_RUN ? some : { children: some }));
}

/** Drops the box around a single item, and cuts a long list into ranges. */
function tidied(items) {
  items = items.map((item) => {
    if (item.node) return item;
    item.children = tidied(item.children);
    const needsBox = item.children.length > 1 || item.scope.subgraph;
    return needsBox ? item : Object.assign(item.children[0], { isModule: true });
  });
  items = withRunsFolded(items);
  while (items.length > MOST_CHILDREN) {
    const ranges = grouped(items.keys(), (i) => Math.floor(i / RANGE_LENGTH));
    items = [...ranges.values()].map((range) => ({ children: range.map((i) => items[i]) }));
  }
  return items;
}

const relativePath = (path, outer) =>
  path === outer || path.startsWith(`${outer}.`) ? path.slice(outer.length + 1) : path;

/** An item shows its `title`, then its `note`, and below them its `detail`. */
function describe(item, outerPath) {
  const { node, scope } = item;
  if (node) {
    item.title = node.op ? shortOp(node.op) : node.name;
    item.note = node.op ? relativePath(moduleOf(node), outerPath) : node.kind;
    item.detail = node.results.join(", ");
    return;
  }
  const count = item.last - item.first + 1;
  const ends = [leaves[item.first], leaves[item.last]].map((leaf) => leaf.node.name);
  item.title = scope ? scope.subgraph || relativePath(scope.path, outerPath) : ends.join(" … ");
  item.note = scope ? (scope.subgraph ? shortOp : className)(scope.type) : "";
  item.detail = counted(count, "node");
}

/** In the order in which they are drawn. Each item spans those from `first` to `last`. */
const leaves = [];
const groups = [];

function adopt(item, parent, outerPath) {
  Object.assign(item, { parent, depth: parent ? parent.depth + 1 : 0, first: leaves.length });
  if (item.node) {
    item.node.leaf = item;
    leaves.push(item);
  } else {
    groups.push(item);
    for (const child of item.children) adopt(child, item, item.scope?.path ?? outerPath);
  }
  item.last = leaves.length - 1;
  if (parent) describe(item, outerPath);
}

const portsOf = (kind) => nodes.filter((node) => node.kind === kind).map((node) => ({ node }));
const root = {
  isOpen: true,
  children: [portsOf("input"), nestedByScope(placedCalls()), portsOf("output")].flatMap(tidied),
};
adopt(root, null, "");

const nodesIn = (item) => leaves.slice(item.first, item.last + 1).map((leaf) => leaf.node);
const holds = (outer, item) => outer.first <= item.first && item.last <= outer.last;

/** The outermost folded group around `item`, or else the item itself. */
function shownAs(item) {
  let shown = item;
  for (let outer = item.parent; outer; outer = outer.parent) {
    if (!outer.isOpen) shown = outer;
  }
  return shown;
}

/** Unfolds level after level, while the graph stays small enough to take in. */
function unfoldFirstLevels() {
  let count = root.children.length;
  for (let depth = 1; ; depth++) {
    const level = groups.filter((group) => group.depth === depth);
    count += sum(level, (group) => group.children.length - 1);
    if (!level.length || (count > MOST_SHOWN_AT_FIRST && level.length > 2)) return;
    for (const group of level) group.isOpen = true;
  }
}
