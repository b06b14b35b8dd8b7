// The page that applies pasted manifests, as `mkp apply` does.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { change, remember } from "../lib/screen.js";
import { heading } from "../parts/basics.js";
import { keptDraft } from "../parts/drafts.js";
import { textField } from "../parts/fields.js";
import { notice } from "../parts/states.js";

export function applyYaml() {
  const draft = keptDraft("apply", { kind: "Apply", manifests: "" });
  const state = remember("apply", () => ({}));
  const onsubmit = async (event) => {
    event.preventDefault();
    if (state.isSending) return;
    change(state, { isSending: true, outcome: null });
    const refused = (error) => ({ mistakes: [error.message] });
    change(state, {
      outcome: await call("POST", "/api/apply", {}, { text: draft.manifests }).catch(refused),
      isSending: false,
    });
  };
  const { applied, warnings, mistakes } = state.outcome ?? {};
  const hint = "One object or several, with --- between them. All are checked before any is written.";
  return [
    heading("Apply YAML", "Create or update objects from their manifests."),
    h(
      "div.editor",
      h(
        "form",
        { "aria-label": "Apply", onsubmit },
        h("section.part.card", textField(draft, "manifests", "Manifests", { rows: 18, hint, required: true })),
        h(
          "footer",
          [report("good", applied), report("busy", warnings), report("bad", mistakes)],
          h("button.button.primary", { type: "submit" }, "Apply"),
        ),
      ),
    ),
  ];
}

const report = (health, lines = []) => lines.length > 0 && notice(health, ...lines.map((line) => h("p", line)));
