// One intercepted change in the drawer: its manifests, its runs and their logs.

import { call, fetched } from "../lib/api.js";
import { podsOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, link } from "../lib/live.js";
import { linkTo, route } from "../lib/route.js";
import { change, remember } from "../lib/screen.js";
import { badge, button, objectLink, table } from "../parts/basics.js";
import { logView, sideBySide } from "../parts/code.js";
import { drawer, fact } from "../parts/drawer.js";
import { icon } from "../parts/icons.js";
import { labelled } from "../parts/lists.js";
import { empty, notice, whenAnswered, whenLive } from "../parts/states.js";
import { date, isWaiting, runNote, runState } from "./changes.js";
import { liveLog } from "./logs.js";
import { runbookLink } from "./watchers.js";

const RUN_COLUMNS = ["Run", "Status", "Runbook", "Finished"];

export function changeDrawer() {
  const { change: name } = route.params;
  const row = feed("interceptions").rows.find((each) => each.name === name);
  if (!row) {
    const gone = () => empty("search", "This change is no longer kept");
    return drawer({
      above: "Interception",
      title: name,
      tabs: { Change: () => whenLive(feed("interceptions"), gone) },
    });
  }
  const rerun = remember(`rerun ${name}`, () => ({}));
  const [health] = runState(row);
  return drawer({
    isWide: true,
    above: [`${row.about.kind} ${row.action.toLowerCase()}`, row.cluster, row.about.namespace]
      .filter(Boolean)
      .join(" · "),
    title: row.about.name,
    actions: rerunButton(row, rerun),
    facts: [
      badge(runState(row)),
      fact("Watcher", h("a", { href: linkTo("watcher", { name: row.watcher }) }, row.watcher)),
      fact("Runbook", runbookLink(row.runbook)),
      row.job &&
        fact("Job", row.job.cluster === "local" ? objectLink({ resource: "jobs.batch", ...row.job }) : row.job.name),
      row.attempts > 0 && fact("Tries", row.attempts),
      row.reruns > 0 && fact("Runs", row.reruns + 1),
      fact("Changed", date(row.time)),
      row.message && notice(health === "good" ? "idle" : health, runNote(row)),
      rerun.error && notice("bad", rerun.error.message),
    ],
    tabs: {
      Change: () =>
        whenAnswered(fetched("/api/interception/change", { name }, link.epoch), (pairs) => sideBySide(name, pairs)),
      Log: () => runLog(row),
      Runs: () => runs(row),
    },
  });
}

// A run may be over before the second click of a double click, so the count of reruns alone would not stop that.
function rerunButton(row, rerun) {
  const { name, reruns, state } = row;
  const isRunning = state === "InProgress" && !isWaiting(row);
  const onclick = ({ detail: clicks }) => {
    if (isRunning || clicks > 1) return;
    call("POST", "/api/interception/rerun", { name, reruns: String(reruns) }).then(
      () => change(rerun, { error: null }),
      (error) => change(rerun, { error }),
    );
  };
  return button([icon("again"), "Run again"], onclick, { "aria-disabled": isRunning });
}

function runs(row) {
  const tableRow = (run, at) => {
    const cells = [
      h("td.tight", `Run ${row.reruns + 1 - at}`),
      h("td", badge(runState(run)), h("small", runNote(run))),
      h("td", runbookLink(run.runbook)),
      h("td.tight", run.finished && date(run.finished)),
    ];
    return h("tr", labelled(RUN_COLUMNS, cells));
  };
  return table("Runs", RUN_COLUMNS, [row, ...row.earlier.toReversed()].map(tableRow));
}

function runLog({ name, state, message, reruns, runbook, job }) {
  const local =
    job?.cluster === "local" &&
    feed("jobs").rows.find((each) => each.name === job.name && each.namespace === job.namespace);
  const running = local && podsOf(local).find((pod) => pod.status === "Running" && pod.ready === "1/1");
  if (running) return liveLog(running, {});
  const version = [link.epoch, state, message, reruns, job?.name, local && podsOf(local).map((pod) => pod.status)];
  return whenAnswered(fetched("/api/interception/log", { name }, version.join()), ({ text }) => {
    const wasRefused =
      state === "Failed" && /User "system:serviceaccount:\S+" cannot/.test(text.split("=== Run ").at(-1));
    const remedy = ["The Job lacks a right. Grant it in the Runbook ", runbookLink(runbook), ", and run it again."];
    return [wasRefused && notice("busy", remedy), logView(text)];
  });
}
