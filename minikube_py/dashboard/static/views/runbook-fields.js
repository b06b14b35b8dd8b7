// The fields of a Runbook's Job or webhook, for its own form and for the Watcher's.

import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { checkField, choiceField, pairsField, problems, selectField, textField } from "../parts/fields.js";
import { notice } from "../parts/states.js";
import { kindOf } from "./draft.js";
import { LIST, allowsProcesses, isProcess } from "./runbook-draft.js";

const HOME = "mkp-runbooks";
const VERBS = ["get", "list", "watch", "create", "update", "patch", "delete"];
const LANGUAGES = [
  ["sh", "A shell script (sh)"],
  ["bash", "A shell script (bash)"],
  ["python3", "A Python script"],
  [LIST, "A command, as a JSON list"],
];
const EXAMPLE = `kubectl patch hpa "$MKP_NAME" -n "$MKP_NAMESPACE" \\\n  -p '{"spec": {"maxReplicas": 8}}'`;
const VARIABLES = "MKP_NAME, MKP_NAMESPACE, MKP_KIND, MKP_ACTION, DEVTRON_INITIAL_MANIFEST and DEVTRON_FINAL_MANIFEST";

const listed = (words) => new Intl.ListFormat("en-GB").format(words);

// `callers` are the Watchers that call it, as rows.
export const runbookFields = (draft, callers) => (draft.type === "job" ? job(draft, callers) : webhook(draft));

function job(draft, callers) {
  const isShell = draft.language.endsWith("sh");
  const programs =
    "It runs as you, with no sandbox. It finds mkp, and what was on the PATH at mkp up, such as kubectl.";
  return [
    h(
      "div.row",
      selectField(draft, "language", "Written as", LANGUAGES),
      (!isProcess(draft) || problems.get(draft)?.image) && textField(draft, "image", "Image"),
    ),
    textField(draft, "script", draft.language === LIST ? "Command" : "Script", {
      rows: Math.min(Math.max(5, draft.script.split("\n").length + 1), 24),
      placeholder: isShell ? EXAMPLE : "",
      hint: `${isShell ? "It stops at the first command that fails. " : ""}Its variables include ${VARIABLES}.`,
    }),
    checkField(draft, "asProcess", "Really run it, as a process on the cluster's machine", programs, isProcess(draft)),
    howItRuns(draft, callers),
    selectField(draft, "account", "Service account", accounts(draft, callers)),
    !draft.account && choiceField(draft, "grant", "Rights on the watched kinds", VERBS),
    !draft.account && rights(draft, callers),
  ];
}

function howItRuns(draft, callers) {
  if (!allowsProcesses()) {
    const outcome = isProcess(draft) ? "each run would wait" : "the Job will be simulated and no program will run";
    const remedy = [h("code", "mkp down"), " and then ", h("code", "mkp up --allow-processes")];
    return notice("busy", `This cluster does not allow processes, so ${outcome}. To allow them, run `, remedy, ".");
  }
  if (!isProcess(draft)) return notice("busy", "The Job will be simulated, and no program will run.");
  const mayRunElsewhere = callers.some(({ spec }) => spec.runbook.inSource && watchesElsewhere(spec));
  return mayRunElsewhere && notice("busy", "In another cluster, a process runs only if that is an mkp that allows it.");
}

function watchesElsewhere({ clusters }) {
  return clusters?.length ? clusters.some((each) => each !== "local") : feed("watchedclusters").rows.length > 0;
}

// Those where the Job may run. The ones that grants made have an owner.
function accounts({ account }, callers) {
  const isAnywhere = callers.some(({ spec }) => spec.runbook.inSource);
  const rows = feed("serviceaccounts").rows.filter((each) => !each.owner && (isAnywhere || each.namespace === HOME));
  const choices = [...Map.groupBy(rows, (each) => each.name)].map(([name, same]) => [
    name,
    `${name} (in ${same.length > 3 ? `${same.length} namespaces` : listed(same.map((each) => each.namespace))})`,
  ]);
  if (account && !choices.some(([name]) => name === account)) choices.push([account, `${account} (missing)`]);
  return [["", "One of its own, with the rights below"], ...choices];
}

function rights({ grant, script }, callers) {
  if (!grant.length) {
    const isNeeded = /\b(kubectl|mkp) /.test(script);
    const advice = isNeeded ? " To patch an object, for one, it needs get and patch." : "";
    return notice(isNeeded ? "busy" : "idle", `It has no rights, so the cluster will refuse its requests.${advice}`);
  }
  const linesOf = ({ name, spec }) => grantsOf(grant, spec).map((line) => (name ? `For ${name}: ${line}` : line));
  const items = callers.flatMap(linesOf).map((line) => h("li", line));
  return notice(
    "idle",
    items.length
      ? [h("p", "Its account may do this and nothing else:"), h("ul", { "aria-label": "Rights" }, items)]
      : h("p", `The Job may ${listed(grant)} what its Watchers watch in this cluster, which is nothing so far.`),
    callers.some(({ spec }) => watchesElsewhere(spec)) && h("p", "For a change in another cluster it gets no rights."),
  );
}

// In words, what the grant controller makes for a Watcher with this spec.
function grantsOf(verbs, { clusters, namespaces, namespacesByCluster, resources, runbook }) {
  if (clusters?.length && !clusters.includes("local")) return [];
  const { include, exclude } = namespacesByCluster?.local ?? namespaces ?? {};
  const watched = include?.length
    ? listed(include)
    : `every namespace${exclude?.length ? ` but ${listed(exclude)}` : ""}`;
  const where = runbook.inSource ? "the namespace of the change" : watched;
  return resources.map(({ apiVersion = "", kind }) => {
    const isClusterWide = kindOf(`${apiVersion}/${kind}`).namespaced === false;
    return `${listed(verbs)} any ${kind} in ${isClusterWide ? "the cluster" : where}`;
  });
}

function webhook(draft) {
  const stored = draft.original.webhook?.secrets ?? {};
  const valueProps = ([name]) => ({
    type: "password",
    placeholder: Object.hasOwn(stored, name) ? `Kept in the Secret ${stored[name].name}` : "Value",
  });
  const usesTls = draft.authority || /^\s*(https|\$\()/.test(draft.url);
  return [
    textField(draft, "url", "URL", {
      hint: "It gets a POST. For an address that is secret, write $(URL) and add that secret.",
    }),
    textField(draft, "body", "Body", {
      rows: 4,
      placeholder: '{"text": "$(MKP_KIND) $(MKP_NAME) changed"}',
      hint: `Left empty, it is the whole change as JSON. $(NAME) is a secret, a parameter or one of ${VARIABLES}.`,
    }),
    pairsField(draft, "headers", "Headers", "header"),
    pairsField(draft, "secrets", "Secrets", "secret", {
      hint: "Each value is kept in a Secret, and is not shown again.",
      valueProps,
    }),
    usesTls &&
      textField(draft, "authority", "Certificate authority", {
        rows: 2,
        hint: "In PEM form. Only for a server whose certificate this machine does not trust.",
      }),
  ];
}
