"use strict";
// The choice of target, view and theme, and the start.

/** @type {any[]} */
const panels = [...document.querySelectorAll("[role=tabpanel]")];
const chooseTab = oneOf(byId("tabs"), "aria-selected", (chosen) => {
  panels.forEach((panel, i) => (panel.hidden = i !== chosen));
});

function showInGraph(item) {
  chooseTab(0);
  reveal(item);
  viewport.focus();
}

function searchFor(text) {
  chooseTab(0);
  byId("search").value = text;
  byId("search").focus();
  search();
}

function targetButton(target) {
  const { tone, sign, brief, sentence } = verdictOf(target);
  return html(
    "button",
    { class: tone, role: "radio", title: sentence.replace(/\s+/g, " ") },
    html("span", { class: "sign", "aria-hidden": true }, sign),
    html("b", {}, target.name),
    html("small", {}, brief),
  );
}

byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  chooseTab(0);
  byId("search").select();
  byId("search").focus();
});

showHeading();
setChildren(byId("targets"), targets.map(targetButton));
chooseTab(0);
startGraph();
const chooseTarget = oneOf(byId("targets"), "aria-checked", (chosen) => {
  state.target = targets[chosen];
  recolourGraph();
  showDiagnostics();
});
chooseTarget(0);
showWeights();
showMemory();
showSummary();
