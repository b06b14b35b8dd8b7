// The log of a pod, or of one of a workload's pods, as it is written.

import { streamed } from "../lib/api.js";
import { podState, podsOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed, followed, link } from "../lib/live.js";
import { route } from "../lib/route.js";
import { remember } from "../lib/screen.js";
import { logView } from "../parts/code.js";
import { filter } from "../parts/filters.js";
import { empty, whenAnswered, whenKnown, whenLive } from "../parts/states.js";

export function podLogs(owner) {
  const pods = owner ? podsOf(owner) : [];
  const shown = remember("pod of the log", () => ({})); // Or the log would jump to whichever pod fails next.
  const named = (name) => pods.find((each) => each.name === name);
  const pod =
    named(route.params.pod) ?? named(shown.name) ?? pods.find((each) => podState(each)[0] === "bad") ?? pods[0];
  if (!pod) return whenLive(feed("pods"), () => empty("log", "There is no pod, so there is no log"));
  shown.name = pod.name;
  const podNames = pods.map((each) => each.name);
  return whenKnown(followed("containers", { namespace: pod.namespace, name: pod.name }), (containers) => {
    const container = containerToShow(pod, containers);
    // The address names whose previous run was chosen, so that the choice is not carried over to another.
    const own = `${pod.name}/${container}`;
    const isPrevious = route.params.previous === own;
    const runs = [
      ["", "Current run"],
      [own, "Previous run"],
    ];
    return [
      h(
        "div.tools",
        pods.length > 1 && filter("Pod", "pod", podNames, pod.name),
        filter("Container", "container", containers.names, container),
        filter("Run", "previous", runs, isPrevious ? own : ""),
      ),
      liveLog(pod, { container, previous: isPrevious }, containers.runs[container]),
    ];
  });
}

// One that has failed stays chosen, or the log would jump away between its crashes.
function containerToShow(pod, { names, usual, failing }) {
  const seen = remember(`failing in ${pod.uid}`, () => ({}));
  seen.failing ||= failing;
  return [route.params.container, seen.failing, usual].find((each) => names.includes(each)) ?? names[0];
}

// A restart ends the stream, so each new run of the container begins another.
export function liveLog({ uid, namespace, name, restarts }, options, { id = restarts, isRunning = false } = {}) {
  const version = [link.epoch, uid, id, isRunning];
  const log = streamed("/api/object/log", { namespace, name, ...options }, version, isRunning && !options.previous);
  return whenAnswered(log, logView);
}
