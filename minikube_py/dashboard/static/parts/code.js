// YAML, differences and logs.

import { h } from "../lib/dom.js";
import { change, remember } from "../lib/screen.js";
import { count } from "../lib/words.js";
import { button, paged } from "./basics.js";
import { empty } from "./states.js";

const CONTEXT = 3;
const PAGE = 1500;
// What a program writes to set a terminal's colours, cursor or title.
const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

function coloured(line) {
  const [, indent, name, rest] = line.match(/^([ -]*)([\w./-]+)(:(?: .*)?)$/s) ?? [];
  return name ? [indent, h("span.key", name), rest] : line;
}

export function yamlView(lines) {
  const draw = (shown) =>
    h(
      "div.code.numbered",
      shown.map((line) => h("div", h("span", coloured(line)))),
    );
  return paged("yaml", lines, PAGE, draw);
}

// Lines that the user may want elsewhere as they are, such as a rule to apply.
export function copyable(text) {
  const state = remember(`copy ${text}`, () => ({ label: "Copy" }));
  const copy = () =>
    navigator.clipboard.writeText(`${text}\n`).then(
      () => change(state, { label: "Copied" }),
      () => change(state, { label: "Not copied" }),
    );
  return h("div.copyable", h("pre.code", text), button(state.label, copy, { class: "quiet" }));
}

export function unifiedDiff(lines) {
  const draw = (line) => {
    if (line.startsWith("@@")) return h("div.hunk", "⋯");
    return h("div", { class: { "+": "added", "-": "removed" }[line[0]] }, line);
  };
  return h("div.code.unified", lines.slice(1).map(draw));
}

// Takes pairs of lines. Those that are far from a difference are folded away.
export function sideBySide(name, pairs) {
  const state = remember(`folds ${name}`, () => ({ isWhole: false }));
  const differs = ([before, after]) => before !== after;
  const runs = []; // Each is one pair to show, or a number of pairs to hide.
  pairs.forEach((pair, at) => {
    if (state.isWhole || pairs.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(differs)) runs.push(pair);
    else runs.push(Number.isInteger(runs.at(-1)) ? runs.pop() + 1 : 1);
  });
  const unfold = () => change(state, { isWhole: true });
  const fold = (size) =>
    h("tr.fold", h("td", { colspan: 2 }, h("button", { onclick: unfold }, count(size, "unchanged line"))));
  return paged("diff", runs, PAGE, (shown) =>
    h(
      "table.code.sides",
      { "aria-label": "The manifest before and after" },
      h("thead", h("tr", h("th", { scope: "col" }, "Before"), h("th", { scope: "col" }, "After"))),
      h(
        "tbody",
        shown.map((run) => (Array.isArray(run) ? pairRow(...run) : fold(run))),
      ),
    ),
  );
}

function pairRow(before, after) {
  return h("tr", side(before, after, "removed", "del"), side(after, before, "added", "ins"));
}

function side(line, other, kind, mark) {
  if (line === null) return h("td.blank");
  if (line === other) return h("td", coloured(line));
  const [words, theirs] = [line, other ?? ""].map((each) => each.split(/(?<=\s)(?=\S)/));
  let [start, end] = [0, 0];
  const shortest = Math.min(words.length, theirs.length);
  while (start < shortest && words[start] === theirs[start]) start++;
  while (start + end < shortest && words.at(-1 - end) === theirs.at(-1 - end)) end++;
  const part = (from, to) => words.slice(from, to).join("");
  const middle = h(mark, { class: other === null ? "whole" : "" }, part(start, words.length - end));
  return h("td", { class: kind }, part(0, start), middle, part(words.length - end));
}

// It keeps to the end, unless the user has scrolled up.
export function logView(text) {
  if (!text) return empty("log", "Nothing has been printed");
  const state = remember("log", () => ({ isAtEnd: true }));
  const onscroll = ({ target }) => (state.isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 20);
  const updated = (element) => state.isAtEnd && (element.scrollTop = element.scrollHeight);
  const props = { role: "log", "aria-label": "Log", tabindex: 0, onscroll, updated };
  return h("pre.log", props, text.replace(TERMINAL_CODES, ""));
}
