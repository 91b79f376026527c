"use strict";
// Making elements and wording numbers. Text enters the page only as text nodes and attribute
// values, so nothing in a model can become markup.

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);

/** An attribute `onNAME` is a listener. Absent attributes and children are left out. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("canvas").namespaceURI, tag), attributes, children);

function setChildren(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

const card = (title, ...children) =>
  html("div", { class: "card" }, html("h2", {}, title), children);
/** Lets a long name break after a dot or a bracket. */
const breakable = (text) => text.split(/(?<=[.(])/).map((part) => [part, html("wbr")]);
const code = (text) => html("code", {}, breakable(text));
/** What stands between backticks is code. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? code(part) : part));
const muted = (...text) => html("span", { class: "muted" }, text);
const link = (text, onclick) => html("button", { class: "link", type: "button", onclick }, text);
const bar = (share, tone) =>
  html("span", { class: `bar ${tone}`, style: `--share:${100 * share}%` });

/** Pairs without a value are left out. */
function definitions(pairs) {
  const entry = ([term, value]) => value && [html("dt", {}, term), html("dd", {}, value)];
  return html("dl", {}, pairs.map(entry));
}

/** A heading that starts with `#` is that of a column of numbers. */
function table(headings, rows) {
  const kinds = headings.map((heading) => (heading.startsWith("#") ? "number" : undefined));
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((c, i) => html(tag, { class: kinds[i] }, c)),
    );
  const head = row(
    "th",
    headings.map((heading) => heading.replace("#", "")),
  );
  return html(
    "table",
    {},
    head,
    rows.map((cells) => row("td", cells)),
  );
}

/** Shows the first `most` items, and a button for the next ones. */
function firstOf(items, most, show) {
  const shown = items.slice(0, most).map(show);
  if (items.length <= most) return shown;
  const more = link(`and ${whole(items.length - most)} more`, () => {
    const next = firstOf(items.slice(most), 4 * most, show);
    more.replaceWith(...next);
    (next[0].querySelector("button") ?? next[0]).focus();
  });
  return [...shown, more];
}

/** Makes the buttons in `list` one stop for Tab, of which the arrow keys choose. */
function oneOf(list, attribute, onChoice) {
  const buttons = [...list.children];
  const choose = (chosen) => {
    buttons.forEach((button, i) => {
      button.setAttribute(attribute, i === chosen);
      button.tabIndex = i === chosen ? 0 : -1;
    });
    onChoice(chosen);
  };
  buttons.forEach((button, i) => {
    button.addEventListener("click", () => choose(i));
    button.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const next = (i + step + buttons.length) % buttons.length;
      choose(next);
      buttons[next].focus();
    });
  });
  return choose;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const largest = (items, valueOf) => items.reduce((top, item) => Math.max(top, valueOf(item)), 0);
const hue = (index) => `hue${index % 6}`;

/** A Map from each key to its items, in order. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function scaled(count, unit = "") {
  let power = 0;
  for (; count >= 999.95; count /= 1000) power++;
  return power ? `${count.toFixed(1)} ${" kMGTPE"[power]}${unit}` : `${count} ${unit}`.trim();
}

const bytesText = (count) => scaled(count, "B");

/** Only none is 0%, and only all is 100%. */
function percent(part, total) {
  if (part === 0 || part === total) return part === 0 ? "0%" : "100%";
  return `${clamp((100 * part) / total, 0.1, 99.9).toFixed(1)}%`;
}
