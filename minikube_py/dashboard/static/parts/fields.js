// The controls of a form. Each reads and writes one property of `draft`.

import { h } from "../lib/dom.js";
import { change, remember } from "../lib/screen.js";
import { button } from "./basics.js";
import { icon } from "./icons.js";

function field(name, label, hint, control) {
  const help = hint && h("div.hint", { id: `${name}-hint` }, hint);
  return h("div.field", { key: name }, h("label", { for: name }, label), control, help);
}

const labelled = (name, hint) => ({ id: name, "aria-describedby": hint ? `${name}-hint` : null });

export function textField(draft, name, label, { hint, rows, ...props } = {}) {
  const oninput = ({ target }) => change(draft, { [name]: target.value });
  const own = { ...labelled(name, hint), rows, value: draft[name], oninput, spellcheck: "false", autocomplete: "off" };
  return field(name, label, hint, h(rows ? "textarea" : "input", { ...own, ...props }));
}

export function selectField(draft, name, label, choices, hint) {
  const onchange = ({ target }) => change(draft, { [name]: target.value });
  const options = choices.map(([value, text]) => h("option", { key: value, value }, text));
  return field(name, label, hint, h("select", { ...labelled(name, hint), value: draft[name], onchange }, options));
}

export function checkField(draft, name, label, hint) {
  const onchange = ({ target }) => change(draft, { [name]: target.checked });
  const box = h("input", { ...labelled(name, hint), type: "checkbox", checked: draft[name], onchange });
  return h(
    "div.check",
    { key: name },
    box,
    h("label", { for: name }, label),
    h("div.hint", { id: `${name}-hint` }, hint),
  );
}

// Radio buttons or, where the property is a list, checkboxes.
export function choiceField(draft, name, label, choices) {
  const isList = Array.isArray(draft[name]);
  const choice = ([value, text]) => {
    const checked = [draft[name]].flat().includes(value);
    const onchange = ({ target }) => {
      const others = isList && draft[name].filter((each) => each !== value);
      change(draft, { [name]: isList ? others.concat(target.checked ? value : []) : value });
    };
    return h("label.choice", h("input", { type: isList ? "checkbox" : "radio", name, checked, onchange }), text);
  };
  return h("fieldset.field", { key: name }, h("legend", label), h("div.choices", choices.map(choice)));
}

// A list of words. What is typed joins it on Enter, on leaving the box, or when a suggestion is picked.
export function listField(draft, name, label, { suggestions, hint, placeholder, complete = (text) => text }) {
  const typed = remember(`typed ${name}`, () => ({ text: "" }));
  const add = () => {
    if (typed.text.trim()) draft[name] = [...new Set([...draft[name], complete(typed.text.trim())])];
    change(typed, { text: "" });
  };
  const oninput = ({ target, inputType }) => {
    change(typed, { text: target.value });
    if (!inputType || inputType === "insertReplacementText") add();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  const chip = (word) => {
    const onclick = () => {
      change(draft, { [name]: draft[name].filter((each) => each !== word) });
      document.getElementById(name).focus();
    };
    return h(
      "span.chip",
      { key: word },
      word,
      h("button", { type: "button", "aria-label": `Remove ${word}`, onclick }, icon("close")),
    );
  };
  const props = {
    list: `${name}-list`,
    placeholder,
    autocomplete: "off",
    value: typed.text,
    oninput,
    onkeydown,
    onblur: add,
  };
  return field(
    name,
    label,
    hint,
    h(
      "div.chips",
      draft[name].map(chip),
      h("input", { ...labelled(name, hint), ...props }),
      h(
        "datalist",
        { id: `${name}-list` },
        suggestions.map((value) => h("option", { value })),
      ),
    ),
  );
}

// A list of [name, value].
export function pairsField(draft, name, label, noun) {
  const set = (pairs) => change(draft, { [name]: pairs });
  const box = (at, side, what) => {
    const oninput = ({ target }) => set(draft[name].with(at, draft[name][at].with(side, target.value)));
    return h("input", {
      "aria-label": `${what} of ${noun} ${at + 1}`,
      placeholder: what,
      value: draft[name][at][side],
      oninput,
    });
  };
  const remove = (at) =>
    button(icon("close"), () => set(draft[name].toSpliced(at, 1)), {
      class: "quiet",
      "aria-label": `Remove ${noun} ${at + 1}`,
    });
  return h(
    "fieldset.field",
    { key: name },
    h("legend", label),
    draft[name].map((_, at) => h("div.pair", box(at, 0, "Name"), box(at, 1, "Value"), remove(at))),
    h(
      "div.add",
      button([icon("plus"), `Add a ${noun}`], () => set([...draft[name], ["", ""]])),
    ),
  );
}
