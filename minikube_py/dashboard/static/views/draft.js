// What the Watcher form holds, and how that maps to a Watcher's spec and a new Runbook's.

export const ACTIONS = ["Created", "Updated", "Deleted"];
export const NEW_JOB = "+job";
export const NEW_WEBHOOK = "+webhook";

export function draftOf(watcher) {
  const { spec = {}, name = "", uid, generation } = watcher ?? {};
  const { include, exclude } = spec.namespaces ?? {};
  return {
    editing: watcher && { uid, generation },
    name,
    description: spec.description ?? "",
    clusters: spec.clusters ?? [],
    scope: include?.length ? "include" : exclude?.length ? "exclude" : "all",
    namespaces: include ?? exclude ?? [],
    kinds: (spec.resources ?? []).map(({ apiVersion, kind }) => `${apiVersion}/${kind}`),
    events: spec.events ?? ACTIONS,
    when: spec.when ?? "",
    onlyOnTransition: spec.onlyOnTransition ?? false,
    cooldown: spec.cooldown ?? "",
    runbook: spec.runbook?.name ?? (watcher ? "" : NEW_JOB),
    inSource: spec.runbook?.inSource ?? false,
    parameters: Object.entries(spec.runbook?.parameters ?? {}),
    runbookName: "",
    image: "busybox",
    command: "",
    serviceAccount: "",
    asProcess: false,
    url: "",
    body: "",
  };
}

// The part of the spec that decides what matches.
export function ruleOf(draft) {
  return {
    clusters: draft.clusters,
    namespaces: draft.scope === "all" ? undefined : { [draft.scope]: draft.namespaces },
    resources: draft.kinds.map((each) => ({ apiVersion: each.replace(/\/?[^/]*$/, ""), kind: each.split("/").at(-1) })),
    events: draft.events,
    when: draft.when,
    onlyOnTransition: draft.onlyOnTransition,
    cooldown: draft.cooldown,
  };
}

// An empty list would mean "all" to the cluster, which is not what the form shows.
export function whatIsMissing(draft) {
  if (!draft.kinds.length) return "Add a kind to watch.";
  if (!draft.events.length) return "Choose at least one action.";
  if (draft.scope === "include" && !draft.namespaces.length) return "Add a namespace, or choose all of them.";
  return "";
}

export function submissionOf(draft) {
  const newRunbook = draft.runbook === NEW_JOB ? jobOf(draft) : draft.runbook === NEW_WEBHOOK ? webhookOf(draft) : null;
  const name = newRunbook ? draft.runbookName || draft.name : draft.runbook;
  const parameters = Object.fromEntries(draft.parameters.filter((pair) => pair.some(Boolean)));
  const runbook = name ? { name, inSource: draft.inSource, parameters } : undefined;
  const spec = { description: draft.description, ...ruleOf(draft), runbook };
  return { name: draft.name, spec, editing: draft.editing, newRunbook };
}

function jobOf({ image, command, serviceAccount, asProcess }) {
  const spec = {
    restartPolicy: "Never",
    runtimeClassName: asProcess ? "process" : undefined,
    serviceAccountName: serviceAccount,
    containers: [{ name: "run", image, command: command.split("\n").filter(Boolean) }],
  };
  return { job: { backoffLimit: 0, template: { spec } } };
}

const webhookOf = ({ url, body }) => ({ webhook: { url, body } });
