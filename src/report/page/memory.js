"use strict";
// ExecuTorch's memory plan: each tensor as a rectangle, across its lifetime and up its bytes.
// Time 0 is before the first instruction, and the last time after the last.

const MOST_INSTRUCTIONS_SHOWN = 120;

function bytesAliveOverTime(buffers, duration) {
  const changes = new Array(duration + 1).fill(0);
  for (const { first, last, bytes } of buffers) {
    changes[first] += bytes;
    changes[last + 1] -= bytes;
  }
  let alive = 0;
  return changes.slice(0, duration).map((change) => (alive += change));
}

/** The node whose instruction runs at `time`, if there is one. */
const nodeAt = (time) => nodes[data.memory.instructions[time - 1]?.node];

function momentCard(time, buffers, alive) {
  const MOST_ROWS = 40;
  const { instructions } = data.memory;
  const kernel = instructions[time - 1]?.kernel;
  const moment = kernel ? `Instruction ${whole(time - 1)}` : time ? "At the end" : "At the start";
  const living = buffers.filter(({ first, last }) => first <= time && time <= last);
  const row = ({ tone, first, last, type, offset, bytes }) => [
    html(
      "span",
      { class: `swatch ${tone}` },
      nodeAt(first) ? nodeLink(nodeAt(first)) : muted(first ? "made by pt2c" : "input or state"),
    ),
    code(type),
    `${first ? whole(first - 1) : "start"} to ${last > instructions.length ? "end" : last ? whole(last - 1) : "start"}`,
    whole(offset),
    bytesText(bytes),
  ];
  return card(
    `${moment}: ${bytesText(alive[time])} in ${counted(living.length, "tensor")}`,
    kernel && html("p", {}, code(kernel), nodeAt(time) && [" for ", nodeLink(nodeAt(time))]),
    table(
      ["From", "Type", "Alive", "#Offset", "#Size"],
      living
        .sort((a, b) => b.bytes - a.bytes)
        .slice(0, MOST_ROWS)
        .map(row),
    ),
    living.length > MOST_ROWS && muted(`and ${counted(living.length - MOST_ROWS, "smaller one")}`),
  );
}

/** Is 1 high, since SVG's numbers are too coarse for bytes. A click goes to its time. */
function timeChart(name, { from, span }, onTime, ...shapes) {
  const onclick = ({ x, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    onTime(from + clamp(Math.floor(((x - left) / width) * span), 0, span - 1));
  };
  const frame = {
    viewBox: `${from} 0 ${span} 1`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return svg("svg", { class: name, ...frame, onclick }, shapes);
}

const axis = (top, name) =>
  html(
    "div",
    { class: "scale" },
    [bytesText(top), name, "0"].map((text) => html("span", {}, text)),
  );
const marker = (time) => svg("path", { class: "now", d: `M${time + 0.5} 0v1` });

/** The tensors that are alive in `period`, up to the highest of them. */
function placesChart(buffers, period, time, onTime) {
  const shown = buffers.filter(
    ({ first, last }) => last >= period.from && first < period.from + period.span,
  );
  const top = largest(shown, ({ offset, bytes }) => offset + bytes);
  const rectangle = ({ first, last, offset, bytes }) =>
    `M${first} ${1 - offset / top}H${last + 1}v${-bytes / top}H${first}z`;
  const layers = [...grouped(shown, (buffer) => buffer.tone)].map(([tone, some]) =>
    svg("path", { class: `buffers ${tone}`, d: some.map(rectangle).join("") }),
  );
  return [axis(top, "offset"), timeChart("places", period, onTime, layers, marker(time))];
}

/** The whole run, with `period` shaded. */
function aliveChart(alive, period, time, onTime) {
  const top = data.memory.bound;
  const steps = alive.map((bytes) => `V${1 - bytes / (top || 1)}h1`).join("");
  const shapes = [
    period.span < alive.length &&
      svg("rect", { class: "period", x: period.from, width: period.span, height: 1 }),
    svg("path", { class: "total", d: `M0 1${steps}V1z` }),
    marker(time),
  ];
  return [axis(top, "alive"), timeChart("alive", { from: 0, span: alive.length }, onTime, shapes)];
}

function showMissingPlan() {
  const why = targets.some((target) => target.name === "executorch")
    ? "The model does not fit executorch. That target's diagnostics say why."
    : ["Only ExecuTorch plans memory. Write the report with ", code("--target executorch"), "."];
  setChildren(byId("memory"), card("There is no memory plan", html("p", {}, why)));
}

function showMemory() {
  if (!data.memory) return showMissingPlan();
  const { arena, bound, instructions } = data.memory;
  const buffers = data.memory.buffers
    .filter((buffer) => buffer.bytes > 0)
    .sort((a, b) => a.first - b.first)
    .map((buffer, i) => ({ ...buffer, tone: hue(i) }));
  const alive = bytesAliveOverTime(buffers, instructions.length + 2);
  const slider = html("input", {
    type: "range",
    max: alive.length - 1,
    "aria-label": "Instruction",
  });
  const [charts, moment] = [html("div", { class: "charts" }), html("div")];
  const period = { from: 0, span: Math.min(alive.length, MOST_INSTRUCTIONS_SHOWN) };
  const goTo = (time) => {
    if (time < period.from || time >= period.from + period.span) {
      period.from = clamp(time - (period.span >> 1), 0, alive.length - period.span);
    }
    slider.value = time;
    setChildren(
      charts,
      placesChart(buffers, period, time, goTo),
      aliveChart(alive, period, time, goTo),
    );
    setChildren(moment, momentCard(time, buffers, alive));
  };
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  const caption = `Above: each tensor at its largest size, by lifetime and place. Below: the bytes
    alive over the whole run, ${bytesText(bound)} at most.`;
  setChildren(
    byId("memory"),
    card(
      `An arena of ${bytesText(arena)} for ${counted(instructions.length, "instruction")}`,
      html("p", { class: "muted" }, caption),
      html("div", { class: "plan" }, charts, slider),
    ),
    moment,
  );
  goTo(alive.indexOf(largest(alive, (bytes) => bytes)));
}
