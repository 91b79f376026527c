"use strict";
// What the reader can do with the graph: select, fold, search, and go from problem to problem.

function select(item) {
  state.selected = item ?? null;
  if (item) viewport.setAttribute("aria-activedescendant", "selected");
  else viewport.removeAttribute("aria-activedescendant");
  showView(true);
  showDetails();
}

/** Selects an item, unfolding what hides it. */
function reveal(item) {
  if (!item) return;
  if (shownAs(item) !== item) {
    for (let outer = item.parent; outer; outer = outer.parent) outer.isOpen = true;
    camera.scene = layOut();
  }
  if (camera.zoom < SMALLEST_ZOOM_WITH_LABELS) camera.zoom = 1;
  bringIntoView(item);
  select(item);
}

/** The middle of the group's top stays where it is. */
function toggle(group) {
  const [x, y] = [group.x + group.width / 2, group.y];
  group.isOpen = !group.isOpen;
  camera.scene = layOut();
  camera.x += group.x + group.width / 2 - x;
  camera.y += group.y - y;
  select(group);
}

function setAllOpen(isOpen) {
  for (const group of groups) group.isOpen = isOpen || group === root;
  camera.scene = layOut();
  const selected = state.selected && shownAs(state.selected);
  state.selected = null;
  fitView(0.6);
  if (selected) bringIntoView(selected);
  select(selected);
}

/** Goes to the next or the previous of `some` leaves, round and round. Returns its index. */
function stepAmong(some, step) {
  const { first = -1, node } = state.selected ?? {};
  const at =
    step > 0
      ? Math.max(
          0,
          some.findIndex((leaf) => leaf.first >= first + (node ? 1 : 0)),
        )
      : (some.findLastIndex((leaf) => leaf.first < first) + some.length) % some.length;
  reveal(some[at]);
  return at;
}

/** The gravest kind that there is: refused nodes, those with a warning, or those on the CPU. */
function problemLeaves() {
  const problems = leaves.filter(({ node }) => node.op && statusOf(node).isProblem);
  const refused = problems.filter(({ node }) => statusOf(node) === STATUS.error);
  const diagnosed = problems.filter(({ node }) => state.target.remarks.has(node.id));
  return [refused, diagnosed].find((some) => some.length) ?? problems;
}

function searchText(node) {
  const source = sources[node.source];
  const types = scopeChain(node.scope).map((scope) => className(scopes[scope].type));
  const parts = [node.name, node.op, moduleOf(node), ...types];
  if (source) parts.push(`${source.file.split(/[\\/]/).at(-1)}:${source.line}`, source.text);
  return parts.join(" ").toLowerCase();
}

/** A node matches if it has each word. */
function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (node) => words.every((word) => (node.text ??= searchText(node)).includes(word));
  state.matches = words.length ? new Set(nodes.filter(matches)) : null;
  byId("matches").value = state.matches ? `${whole(state.matches.size)} found` : "";
  drawStrip();
  showView(true);
}

function onSearchKey(event) {
  if (event.key === "Escape") viewport.focus();
  if (event.key !== "Enter" || !state.matches?.size) return;
  const found = leaves.filter((leaf) => state.matches.has(leaf.node));
  const at = stepAmong(found, event.shiftKey ? -1 : 1);
  byId("matches").value = `${whole(at + 1)} of ${whole(found.length)}`;
}

function onGraphKey(event) {
  const { selected } = state;
  const { items } = camera.scene;
  const isGroup = Boolean(selected?.children);
  const move = (step) => reveal(selected ? items[items.indexOf(selected) + step] : items[0]);
  const action = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    ArrowRight: () => isGroup && (selected.isOpen ? move(1) : toggle(selected)),
    ArrowLeft: () =>
      selected?.isOpen ? toggle(selected) : selected?.depth > 1 && reveal(selected.parent),
    Enter: () => (isGroup ? toggle(selected) : byId("details").focus()),
    Home: () => reveal(items[0]),
    End: () => reveal(items.at(-1)),
    PageDown: () => panBy(0, 0.8 * viewport.clientHeight),
    PageUp: () => panBy(0, -0.8 * viewport.clientHeight),
    Escape: () => select(null),
    n: () => stepAmong(problemLeaves(), 1),
    p: () => stepAmong(problemLeaves(), -1),
    "+": () => zoomBy(1.25),
    "=": () => zoomBy(1.25),
    "-": () => zoomBy(0.8),
    0: () => fitView(),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function onStripClick(event) {
  const { top, height } = byId("strip-nodes").getBoundingClientRect();
  const at = Math.floor(((event.y - top) / height) * leaves.length);
  reveal(shownAs(leaves[clamp(at, 0, leaves.length - 1)]));
}

/** After the target has changed. */
function recolourGraph() {
  byId("next-problem").disabled = !problemLeaves().length;
  drawStrip();
  drawLegend();
  select(state.selected);
}

function startGraph() {
  unfoldFirstLevels();
  camera.scene = layOut();
  fitView(0.75);
  const refused = leaves.find(({ node }) => statusOf(node) === STATUS.error);
  if (refused) bringIntoView(shownAs(refused));
  followPointer((item) => (item?.children ? toggle(item) : select(item)));
  viewport.addEventListener("keydown", onGraphKey);
  byId("search").addEventListener("input", search);
  byId("search").addEventListener("keydown", onSearchKey);
  const clicks = {
    "next-problem": () => stepAmong(problemLeaves(), 1),
    "open-all": () => setAllOpen(true),
    "close-all": () => setAllOpen(false),
    "zoom-in": () => zoomBy(1.25),
    "zoom-out": () => zoomBy(0.8),
    "zoom-fit": () => fitView(),
    strip: onStripClick,
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  new ResizeObserver(() => viewport.clientWidth && showView()).observe(viewport);
}
