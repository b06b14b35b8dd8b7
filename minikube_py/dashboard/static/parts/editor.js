// What the forms for Watchers, Runbooks and WatchedClusters share: saving, deleting, and placing what is wrong.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, linkTo, route } from "../lib/route.js";
import { change, redraw, remember } from "../lib/screen.js";
import { button, heading } from "./basics.js";
import { discard } from "./drafts.js";
import { problems } from "./fields.js";
import { empty, notice, whenLive } from "./states.js";

// The page of the object that the address names, or of a new one. `draw` gets its row and the key for its draft.
// It waits for the feeds that it `needs`, or a quick user would save defaults that were only guesses.
export function editorPage({ summary, source, needs = [] }, draw) {
  const { name } = route.params;
  const row = source.rows.find((each) => each.name === name);
  const missing = () => empty("search", `There is no such ${route.view}`, "It may have been deleted.");
  return [
    heading(row?.title || name || `New ${route.view}`, summary),
    whenLive(needs.find((each) => each.state === "loading") ?? source, () =>
      name && !row ? missing() : draw(row, `${route.view}/${row?.uid ?? ""}`),
    ),
  ];
}

// `submissions` gives a list of {draft, problems, edit, fields}, one for each object to save. `problems` are those that
// the page can see by itself, and `fields` names the property of the draft for each path that the server may refuse.
export function editor({ key, draft, parts, aside, submissions, afterDeletion }) {
  const state = remember(`editor ${key}`, () => ({}));
  const noun = route.view;
  const list = linkTo(`${noun}s`);
  const send = async (request, onRefusal) => {
    if (state.isSending) return;
    change(state, { isSending: true, trouble: "" });
    try {
      await request();
      discard(key);
      go(list);
    } catch (error) {
      change(state, { isSending: false, isAsking: false, trouble: onRefusal(error) });
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const all = submissions();
    all.forEach((each) => problems.set(each.draft, each.problems));
    if (all.some((each) => Object.values(each.problems).some(Boolean))) {
      change(state, { trouble: "" });
      return focusProblem();
    }
    const edits = all.map((each) => each.edit);
    send(
      () => call("PUT", "/api/automation", {}, edits),
      (error) => place(error, all),
    );
  };
  const remove = () =>
    send(
      () => call("DELETE", "/api/automation", { kind: draft.kind, name: draft.name, uid: draft.editing.uid }),
      (error) => error.message,
    );
  const footer = h(
    "footer",
    state.trouble && notice("bad", state.trouble),
    h("button.button.primary", { type: "submit" }, draft.editing ? "Save changes" : `Create ${noun}`),
    button("Cancel", () => (discard(key), go(list))),
    draft.editing && button("Delete", () => change(state, { isAsking: true }), { class: "danger" }),
  );
  return h(
    "div.editor",
    { key },
    h("form", { "aria-label": draft.kind, novalidate: true, onsubmit }, parts, footer),
    aside,
    state.isAsking && confirmation(state, draft.name, afterDeletion, remove),
  );
}

export function part(step, title, ...fields) {
  return h("section.part.card", { "aria-label": title }, h("h2", step && h("span.step", step), title), fields);
}

// Puts each cause of a refusal beside its field, and returns what belongs to none.
function place(error, submissions) {
  const causes = error.details?.causes;
  if (error.reason === "Conflict") return `${error.message} Cancel to drop your edits, and open it again.`;
  if (!causes) return error.message;
  const rest = causes.filter(({ field, message }) => {
    const { draft, fields } = submissions.find((each) => field.startsWith(`${each.draft.kind}.`));
    const found = Object.entries({ "metadata.name": "title", ...fields }).find(([path]) =>
      field.startsWith(`${draft.kind}.${path}`),
    );
    if (found) problems.get(draft)[found[1]] ||= inWords(message);
    return !found;
  });
  focusProblem();
  return rest.map(({ field, message }) => `${field}: ${inWords(message)}`).join(" ");
}

// The API says `Invalid value: "soon": must be a duration`, and this says “soon” must be a duration.
function inWords(message) {
  const [, reason, value, detail = ""] = message.match(/^(?:([A-Z][a-z ]+): )?(?:"((?:[^"\\]|\\.)*)":? ?)?(.*)$/s);
  if (reason === "Duplicate value") return `“${value}” is listed twice.`;
  if (detail.includes("RFC 1123")) return `“${value}” may hold only lower-case letters, digits and dashes.`;
  if (detail === "Required value") return "This may not be empty.";
  if (reason === "Too many") return `There are too many: it ${detail.replace(/^\d+: /, "")}.`;
  const subject = /^(must|may|is) /.test(detail) ? (value ? `“${value}” ` : "It ") : "";
  return `${subject}${detail}.`.replace(/^./, (first) => first.toUpperCase());
}

// In the frame that shows the problems. By the next one, the user may be typing elsewhere.
function focusProblem() {
  redraw();
  requestAnimationFrame(() => document.querySelector("[aria-invalid=true]")?.focus());
}

function confirmation(state, name, consequence, remove) {
  const props = {
    "aria-label": `Delete ${name}`,
    mounted: (dialog) => dialog.showModal(),
    onclose: () => change(state, { isAsking: false }),
  };
  return h(
    "dialog.card",
    props,
    h("h2", `Delete ${name}?`),
    h("p", consequence),
    h(
      "div.tools",
      button("Keep it", ({ target }) => target.closest("dialog").close()),
      button(`Delete ${route.view}`, remove, { class: "danger" }),
    ),
  );
}
