// The controls of a form. Each reads and writes one property of `draft`, and shows what is wrong with it.

import { h } from "../lib/dom.js";
import { change } from "../lib/screen.js";
import { button } from "./basics.js";
import { icon } from "./icons.js";

// For each draft, a sentence by the name of each property that was refused. Changing the property clears it.
export const problems = new WeakMap();

function set(draft, name, value) {
  delete problems.get(draft)?.[name];
  change(draft, { [name]: value });
}

const idOf = (draft, name) => `${draft.kind}-${name}`.replaceAll(" ", "-");

function described(draft, name) {
  const id = idOf(draft, name);
  return { id, "aria-describedby": `${id}-help`, "aria-invalid": Boolean(problems.get(draft)?.[name]) };
}

function help(draft, name, hint) {
  const problem = problems.get(draft)?.[name];
  const content = problem ? h("p.problem", { role: "alert" }, problem) : hint;
  return h("div.hint", { id: `${idOf(draft, name)}-help` }, content);
}

function field(draft, name, label, hint, control) {
  return h("div.field", { key: name }, h("label", { for: idOf(draft, name) }, label), control, help(draft, name, hint));
}

function group(draft, name, label, hint, ...controls) {
  const props = { key: name, tabindex: -1, ...described(draft, name) };
  return h("fieldset.field", props, h("legend", label), controls, help(draft, name, hint));
}

export function textField(draft, name, label, { hint, rows, ...props } = {}) {
  const oninput = ({ target }) => set(draft, name, target.value);
  const own = {
    ...described(draft, name),
    rows,
    value: draft[name],
    oninput,
    spellcheck: "false",
    autocomplete: "off",
  };
  return field(draft, name, label, hint, h(rows ? "textarea" : "input", { ...own, ...props }));
}

export function selectField(draft, name, label, choices, hint) {
  const onchange = ({ target }) => set(draft, name, target.value);
  const options = choices.map(([value, text]) => h("option", { key: value, value }, text));
  const select = h("select", { ...described(draft, name), value: draft[name], onchange }, options);
  return field(draft, name, label, hint, select);
}

export function checkField(draft, name, label, hint, checked = draft[name]) {
  const onchange = ({ target }) => set(draft, name, target.checked);
  const box = h("input", { ...described(draft, name), type: "checkbox", checked, onchange });
  return h("div.check", { key: name }, box, h("label", { for: idOf(draft, name) }, label), help(draft, name, hint));
}

// Radio buttons or, where the property is a list, checkboxes. A choice is a value, or [value, text].
export function choiceField(draft, name, label, choices, hint) {
  const isList = Array.isArray(draft[name]);
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const choice = ([value, text]) => {
    const checked = [draft[name] ?? ""].flat().includes(value);
    const onchange = ({ target }) => {
      const isTicked = (each) => (each === value ? target.checked : draft[name].includes(each));
      set(draft, name, isList ? pairs.map(([each]) => each).filter(isTicked) : value);
    };
    return h("label.choice", h("input", { type: isList ? "checkbox" : "radio", name, checked, onchange }), text);
  };
  return group(draft, name, label, hint, h("div.choices", pairs.map(choice)));
}

// A list of words. What is typed joins it on Enter, on leaving the box, or when a suggestion is picked.
export function listField(draft, name, label, { suggestions, hint, placeholder, shown = (word) => word }) {
  const [id, typed] = [idOf(draft, name), `typed ${name}`];
  const words = () => draft[name] ?? [];
  const add = () => {
    const added = draft[typed]?.split(/[\s,]+/).filter(Boolean) ?? [];
    if (added.length) set(draft, name, [...new Set([...words(), ...added])]);
    change(draft, { [typed]: undefined });
  };
  const oninput = ({ target, inputType }) => {
    change(draft, { [typed]: target.value });
    if (!inputType || inputType === "insertReplacementText") add();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  const chip = (word) => {
    const onclick = () => {
      set(draft, name, words().toSpliced(words().indexOf(word), 1));
      document.getElementById(id).focus();
    };
    const remove = h("button", { type: "button", "aria-label": `Remove ${shown(word)}`, onclick }, icon("close"));
    return h("span.chip", { key: word }, shown(word), remove);
  };
  const props = { list: `${id}-list`, placeholder, autocomplete: "off", value: draft[typed] ?? "" };
  const input = h("input", { ...described(draft, name), ...props, oninput, onkeydown, onblur: add });
  const options = suggestions.map((value) => h("option", { value }));
  const control = h("div.chips", words().map(chip), input, h("datalist", { id: `${id}-list` }, options));
  return field(draft, name, label, hint, control);
}

// A list of [name, value]. `valueProps` gives more props for the box of a pair's value.
export function pairsField(draft, name, label, noun, { hint, valueProps } = {}) {
  const box = (at, side, what, more) => {
    const oninput = ({ target }) => set(draft, name, draft[name].with(at, draft[name][at].with(side, target.value)));
    const props = { "aria-label": `${what} of ${noun} ${at + 1}`, placeholder: what, autocomplete: "off" };
    return h("input", { ...props, value: draft[name][at][side], oninput, ...more });
  };
  const row = (pair, at) => {
    const props = { class: "quiet", "aria-label": `Remove ${noun} ${at + 1}` };
    const remove = button(icon("close"), () => set(draft, name, draft[name].toSpliced(at, 1)), props);
    return h("div.pair", box(at, 0, "Name"), box(at, 1, "Value", valueProps?.(pair)), remove);
  };
  const add = button([icon("plus"), `Add a ${noun}`], () => set(draft, name, [...draft[name], ["", ""]]));
  return group(draft, name, label, hint, draft[name].map(row), h("div.add", add));
}

export const filledPairs = (pairs) => pairs.filter((pair) => pair.some(Boolean));

export function pairsProblem(pairs) {
  const names = filledPairs(pairs).map(([name]) => name);
  if (names.includes("")) return "Give each value a name.";
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  return repeated && `“${repeated}” is listed twice.`;
}
