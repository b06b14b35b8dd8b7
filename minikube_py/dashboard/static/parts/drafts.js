// What has been typed into the forms. It is kept until it is saved or cancelled, through Back and through a reload.

import { h } from "../lib/dom.js";
import { textField } from "./fields.js";

const LONGEST_NAME = 63;
const kept = new Map(JSON.parse(sessionStorage.getItem("drafts") ?? "[]"));

// Credentials stay in memory, since a browser writes sessionStorage to disk.
function withoutCredentials(name, value) {
  if (name === "secrets" && Array.isArray(value)) return value.map(([secret]) => [secret, ""]);
  return name === "kubeconfig" || name === "manifests" ? "" : value;
}

addEventListener("pagehide", () => sessionStorage.setItem("drafts", JSON.stringify([...kept], withoutCredentials)));

// The draft under that key. Until the user changes it, it follows `fresh`, which is how the cluster has it now.
export function keptDraft(key, fresh) {
  const [known, initial] = [kept.get(key), JSON.stringify(fresh)];
  if (!known || (known.initial !== initial && !isChanged(key))) kept.set(key, { draft: fresh, initial });
  return kept.get(key).draft;
}

export const isChanged = (key) => JSON.stringify(kept.get(key).draft) !== kept.get(key).initial;

// Drops that draft, and those whose keys begin with its key and a space.
export function discard(key) {
  for (const each of kept.keys()) if (`${each} `.startsWith(`${key} `)) kept.delete(each);
}

// What every draft has, from a row or for a new object.
export function baseDraft(kind, row) {
  const editing = row && { uid: row.uid, generation: row.generation };
  return { kind, editing, name: row?.name, title: row?.title || row?.name || "" };
}

// The object's name: "Live Stream Alert" is saved as live-stream-alert.
export function nameOf({ kind, name, title }) {
  const typed = title.trim();
  if (name || !typed || /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/.test(typed))
    return name ?? typed;
  const plain = typed.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.match(/[a-z0-9]+/g) ?? [kind.toLowerCase(), digestOf(typed)];
  return words.join("-").slice(0, LONGEST_NAME).replace(/-$/, "");
}

const digestOf = (text) => [...text].reduce((sum, each) => (sum * 31 + each.codePointAt(0)) >>> 0, 0).toString(36);

export function titleField(draft, label, placeholder) {
  const name = nameOf(draft);
  const hint = name !== draft.title.trim() && [draft.editing ? "Its name stays " : "It is saved as ", h("code", name)];
  return textField(draft, "title", label, { hint, placeholder });
}

// What the server takes, to create or change one object.
export function editOf(draft, spec, secrets = {}) {
  const [name, title] = [nameOf(draft), draft.title.trim()];
  return { kind: draft.kind, name, title: title === name ? "" : title, editing: draft.editing, spec, secrets };
}
