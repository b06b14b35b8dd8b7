// What a form holds of a Runbook, and how that maps to its spec. What the form does not show is kept as it was.

import { feed, followed } from "../lib/live.js";
import { baseDraft, editOf } from "../parts/drafts.js";
import { filledPairs, pairsProblem } from "../parts/fields.js";

export const LIST = "list"; // In place of a language: the command is written as a JSON list.
const INTERPRETERS = { sh: ["sh", "-ec"], bash: ["bash", "-ec"], python3: ["python3", "-c"] };
const BLANK_JOB = {
  backoffLimit: 0,
  template: { spec: { restartPolicy: "Never", containers: [{ name: "run", image: "busybox" }] } },
};
const REFERENCE = /\$\((\w+)\)/g;
const VARIABLES = /^(MKP_(ACTION|KIND|NAMESPACE|NAME|CLUSTER|WATCHER|INTERCEPTION)|DEVTRON_(INITIAL|FINAL)_MANIFEST)$/;

// The feeds that a Runbook's fields are worked out from.
export const runbookNeeds = () => [followed("kinds"), ...["watchers", "runbooks", "nodes", "leases"].map(feed)];

export const callersOf = (name) => feed("watchers").rows.filter(({ spec }) => spec.runbook?.name === name);

export function allowsProcesses() {
  const up = new Set(feed("nodes").rows.flatMap((node) => (node.state[0] === "good" ? node.name : [])));
  return feed("leases").rows.some((lease) => lease.runsProcesses && up.has(lease.name));
}

// A new Job really runs wherever it can, until the user chooses.
export const isProcess = (draft) => draft.asProcess ?? allowsProcesses();

// The kubelet expands $(NAME) and $$ in a command. In a script they are the interpreter's.
const escaped = (script) => script.replace(/\$(?=[$(])/g, () => "$$");
const unescaped = (argument) => argument.replaceAll("$$", () => "$");

export function runbookDraftOf(row, type = "job") {
  const { description = "", grant = [], job, webhook } = row?.spec ?? {};
  const pod = (job ?? BLANK_JOB).template.spec;
  return {
    ...baseDraft("Runbook", row),
    original: row?.spec ?? {},
    description,
    type: job ? "job" : webhook ? "webhook" : type,
    ...(job ? scriptOf(pod.containers[0]) : { language: "sh", script: "" }),
    asProcess: job ? pod.runtimeClassName === "process" : null,
    image: pod.containers[0].image,
    account: pod.serviceAccountName ?? "",
    grant,
    url: webhook?.url ?? "",
    body: webhook?.body ?? "",
    headers: Object.entries(webhook?.headers ?? {}),
    secrets: Object.keys(webhook?.secrets ?? {}).map((name) => [name, ""]),
    authority: atob(webhook?.caBundle ?? ""),
  };
}

// A script that counts on the kubelet's expansion is shown as the list that it is.
function scriptOf({ command = [], args = [] }) {
  const words = [...command, ...args];
  const [program, flags, script] = words;
  const isScript = command.length && words.length === 3 && INTERPRETERS[program]?.[1] === flags;
  if (isScript && escaped(unescaped(script)) === script) return { language: program, script: unescaped(script) };
  return { language: LIST, script: JSON.stringify(words, null, 2) };
}

// A new Runbook that is given no name gets `usualName`.
export function runbookSubmission(draft, usualName = "") {
  const isJob = draft.type === "job";
  const problems = isJob ? jobProblems(draft) : webhookProblems(draft);
  const secrets = isJob ? {} : Object.fromEntries(draft.secrets.filter(([, value]) => value));
  const runs = Object.values(problems).some(Boolean) ? {} : isJob ? jobOf(draft) : webhookOf(draft);
  const title = draft.title.trim() || usualName;
  return {
    draft,
    edit: editOf({ ...draft, title }, { description: draft.description, ...runs }, secrets),
    problems: { ...problems, title: !title && "Give the Runbook a name." },
    fields: {
      "spec.job.template.spec.containers[0].image": "image",
      "spec.job.template.spec.serviceAccountName": "account",
      "spec.webhook.url": "url",
      "spec.webhook.headers": "headers",
      "spec.webhook.secrets": "secrets",
      "spec.webhook.caBundle": "authority",
    },
  };
}

function jobOf(draft) {
  const job = structuredClone(draft.original.job ?? BLANK_JOB);
  const pod = job.template.spec;
  const [container] = pod.containers;
  const before = scriptOf(container);
  if (before.language !== draft.language || before.script !== draft.script) {
    const { language, script } = draft;
    const command = language === LIST ? JSON.parse(script) : [...INTERPRETERS[language], escaped(script)];
    Object.assign(container, { command, args: undefined });
  }
  container.image = draft.image.trim();
  if (isProcess(draft)) pod.runtimeClassName = "process";
  else if (pod.runtimeClassName === "process") delete pod.runtimeClassName;
  Object.assign(pod, { serviceAccountName: draft.account, serviceAccount: undefined });
  return { job, grant: draft.account ? [] : draft.grant };
}

function jobProblems({ language, script }) {
  if (language !== LIST) return { script: !script.trim() && "Write the script that the Job runs." };
  const words = parsed(script).value;
  const isList = Array.isArray(words) && words.every((each) => typeof each === "string");
  return { script: !isList && 'Write a list of texts, such as ["notify", "--all"].' };
}

function webhookOf({ original, url, body, headers, secrets, authority }) {
  const kept = filledPairs(secrets).map(([name]) => [name, original.webhook?.secrets?.[name]]);
  return {
    webhook: {
      url: url.trim(),
      body,
      headers: Object.fromEntries(filledPairs(headers)),
      secrets: Object.fromEntries(kept),
      caBundle: btoa(authority.replace(/[^\n -~]/g, "").trim()),
    },
  };
}

function webhookProblems(draft) {
  const unset = draft.secrets.find(([name, value]) => name && !value && !draft.original.webhook?.secrets?.[name]);
  const misnamed = draft.secrets.find(([name]) => name && !/^[A-Za-z_]\w*$/.test(name));
  return {
    url: urlProblem(draft) || unknownVariable(draft.url),
    body: bodyProblem(draft) || unknownVariable(draft.body),
    headers: pairsProblem(draft.headers),
    secrets:
      pairsProblem(draft.secrets) ||
      (misnamed && `“${misnamed[0]}” may hold only letters, digits and underscores.`) ||
      (unset && `Give “${unset[0]}” a value.`),
  };
}

function urlProblem({ url, secrets }) {
  const text = url.trim();
  const secret = secrets.find(([name]) => text.startsWith(`$(${name})`));
  if (secret && !secret[1]) return ""; // Its value is not here to check.
  const whole = (
    secret ? text.replace(REFERENCE, (found, name) => (name === secret[0] ? secret[1] : found)) : text
  ).trim();
  if (!/^https?:\/\//.test(whole)) return "Give an address that begins with https or http, and then ://.";
  const isValid = !/\s/.test(whole) && URL.canParse(whole.replace(REFERENCE, "1"));
  return !isValid && "This is not a valid address. Check its host and port, and that it has no spaces.";
}

// It is sent as JSON if it looks like JSON, unless a header says otherwise.
function bodyProblem({ body, headers }) {
  const type = headers.find(([name]) => name.toLowerCase() === "content-type")?.[1];
  if (!body || !(type ? type.includes("json") : /^\s*[{[]/.test(body))) return "";
  const padded = (found) => (found.startsWith('"') ? found : "0".padEnd(found.length)); // Positions stay right.
  const { error } = parsed(body.replace(/"(?:[^"\\]|\\.)*"|\$\(\w+\)/g, padded));
  return error && `This is not valid JSON. ${error.message}.`;
}

function unknownVariable(text) {
  const names = [...text.matchAll(REFERENCE)].map(([, name]) => name);
  const unknown = names.find((name) => /^(MKP|DEVTRON)_/.test(name) && !VARIABLES.test(name));
  return unknown && `There is no variable ${unknown}.`;
}

function parsed(text) {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { error };
  }
}
