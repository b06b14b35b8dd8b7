// The log of a pod, or of one of a workload's pods, as it is written.

import { fetched, streamed } from "../lib/api.js";
import { podState, podsOf } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/live.js";
import { route } from "../lib/route.js";
import { remember } from "../lib/screen.js";
import { logView } from "../parts/code.js";
import { filter } from "../parts/filters.js";
import { empty, whenAnswered } from "../parts/states.js";

export function podLogs(owner) {
  const pods = owner ? podsOf(owner) : [];
  const shown = remember("pod of the log", () => ({})); // Or the log would jump to whichever pod fails next.
  const named = (name) => pods.find((each) => each.name === name);
  const pod =
    named(route.params.pod) ?? named(shown.name) ?? pods.find((each) => podState(each)[0] === "bad") ?? pods[0];
  if (!pod) return empty("log", "There is no pod, so there is no log");
  shown.name = pod.name;
  const { resource, namespace, name } = pod;
  return whenAnswered(fetched("/api/object", { resource, namespace, name }, link.epoch), ({ containers }) => {
    const container = containers.includes(route.params.container) ? route.params.container : containers[0];
    return [
      h(
        "div.tools",
        pods.length > 1 &&
          filter(
            "Pod",
            "pod",
            pods.map((each) => each.name),
            name,
          ),
        filter("Container", "container", containers, container),
        filter("Run", "previous", [
          ["", "Current run"],
          ["true", "Previous run"],
        ]),
      ),
      liveLog(pod, { container, previous: route.params.previous }),
    ];
  });
}

// A restart ends the stream, so each new state of the pod begins another.
export function liveLog({ namespace, name, status, restarts }, options) {
  const version = `${link.epoch} ${status} ${restarts}`;
  return whenAnswered(streamed("/api/object/log", { namespace, name, ...options }, version), logView);
}
