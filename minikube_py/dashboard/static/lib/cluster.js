// What the views work out from the feeds: who owns whom, and how one object's state bears on another's.
// A state is a health (good, busy, bad or idle) and a word. Each row brings its own, from explain/states.py.

import { feed } from "./live.js";
import { route } from "./route.js";
import { remember } from "./screen.js";

export const WORKLOADS = [
  "deployments",
  "statefulsets",
  "daemonsets",
  "cronjobs",
  "jobs",
  "replicasets",
  "replicationcontrollers",
];

export const inNamespace = (row) => !route.params.namespace || row.namespace === route.params.namespace;

// Every word of the search must be in one of the texts.
export function isFound(...texts) {
  if (!route.params.search) return true;
  const all = texts.join(" ").toLowerCase();
  return route.params.search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

function index() {
  const names = [...WORKLOADS, "pods"];
  const version = names.map((name) => feed(name).version).join();
  return remember(`index ${version}`, () => {
    const workloads = WORKLOADS.flatMap((name) => feed(name).rows);
    const uids = new Set(workloads.map((each) => each.uid));
    const members = [...workloads, ...feed("pods").rows];
    return {
      byUid: new Map(members.map((each) => [each.uid, each])),
      roots: members.filter((each) => !uids.has(each.owner)),
      owned: Map.groupBy(
        members.toSorted((a, b) => b.revision - a.revision || 0),
        (each) => each.owner,
      ),
    };
  });
}

const isBad = ({ state: [health] }) => health === "bad";

function silentNodes() {
  const { version, rows } = feed("nodes");
  return remember(`silent ${version}`, () => new Set(rows.filter(isBad).map((node) => node.name)));
}

export const roots = () => index().roots;
export const ownedBy = (row) => index().owned.get(row.uid) ?? [];
export const findMember = (uid) => index().byUid.get(uid);

export function podsOf(row, seen = new Set()) {
  if (row.kind === "Pod") return [row];
  if (seen.has(row.uid)) return []; // Owners can form a cycle.
  return ownedBy(row).flatMap((child) => podsOf(child, seen.add(row.uid)));
}

export function podState({ state, node, hasEnded }) {
  // A silent node cannot report on its pods, so their own status is out of date.
  return state[0] !== "idle" && !hasEnded && silentNodes().has(node) ? ["bad", "Node not ready"] : state;
}

// A workload that is waiting takes the state of a pod that fails. Only a Job is judged by pods that have ended.
export function workloadState(row) {
  if (row.kind === "CronJob") return cronJobState(row);
  if (row.state[0] !== "busy") return row.state;
  const pods = podsOf(row).filter((pod) => row.kind === "Job" || !pod.hasEnded);
  return pods.map(podState).find(([health]) => health === "bad") ?? row.state;
}

// As `mkp why` does, it looks at the newest Jobs, back to the last one that has ended.
function cronJobState(row) {
  if (row.state[0] !== "good") return row.state;
  const jobs = ownedBy(row).filter((each) => each.kind === "Job");
  for (const job of jobs.sort((one, other) => other.created - one.created)) {
    if (job.progress.failed) return ["bad", "Last run failed"];
    if (job.progress.done) break;
    if (workloadState(job)[0] === "bad") return workloadState(job);
  }
  return row.state;
}

export const stateOf = (row) => (row.kind === "Pod" ? podState(row) : workloadState(row));
