// What the views work out from the feeds: who owns whom, and what is healthy.
// A health is good, busy, bad or idle.

import { feed } from "./live.js";
import { route } from "./route.js";
import { remember } from "./screen.js";

const WORKLOADS = [
  "deployments",
  "statefulsets",
  "daemonsets",
  "cronjobs",
  "jobs",
  "replicasets",
  "replicationcontrollers",
];
const ON_ITS_WAY = /^(Pending|ContainerCreating|PodInitializing|SchedulingGated|Running|NotReady|Init:\d+\/\d+)$/;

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
      members,
      roots: members.filter((each) => !uids.has(each.owner)),
      owned: Map.groupBy(
        members.toSorted((a, b) => b.revision - a.revision || 0),
        (each) => each.owner,
      ),
    };
  });
}

function silentNodes() {
  const { version, rows } = feed("nodes");
  return remember(`silent ${version}`, () => new Set(rows.filter((node) => !node.ready).map((node) => node.name)));
}

export const roots = () => index().roots;
export const ownedBy = (row) => index().owned.get(row.uid) ?? [];
export const findMember = (uid) => index().members.find((each) => each.uid === uid);

export function podsOf(row, seen = new Set()) {
  if (row.kind === "Pod") return [row];
  if (seen.has(row.uid)) return []; // Owners can form a cycle.
  return ownedBy(row).flatMap((child) => podsOf(child, seen.add(row.uid)));
}

export function podState({ status, ready, node }) {
  if (status === "Completed" || status === "Succeeded" || status === "Terminating") return ["idle", status];
  // A silent node cannot report on its pods, so their own status is out of date.
  if (node && silentNodes().has(node)) return ["bad", "Node not ready"];
  const [serving, all] = ready.split("/");
  if (status === "Running") return serving === all ? ["good", status] : ["busy", "Not ready"];
  return [ON_ITS_WAY.test(status) ? "busy" : "bad", status];
}

export function workloadState(row) {
  if (row.schedule) return ["idle", "Scheduled"];
  if (row.progress.failed) return ["bad", row.kind === "Job" ? "Failed" : "Stalled"];
  if (row.kind === "Job") return row.progress.done ? ["idle", "Complete"] : ["busy", "Running"];
  if (row.progress.done) return row.wanted ? ["good", "Ready"] : ["idle", "Scaled to 0"];
  const failing = podsOf(row)
    .map(podState)
    .find(([health]) => health === "bad");
  return failing ?? ["busy", "Rolling out"];
}

export const stateOf = (row) => (row.kind === "Pod" ? podState(row) : workloadState(row));

export function nodeState({ ready, stopped, cordoned }) {
  if (!ready) return ["bad", stopped ? "Stopped" : "Not ready"];
  if (stopped) return ["busy", "Stopped"];
  return cordoned ? ["busy", "Cordoned"] : ["good", "Ready"];
}
