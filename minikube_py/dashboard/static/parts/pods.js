// Pods as small squares. Their shape tells their health as well as their colour does.

import { podState } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { arrows } from "../lib/keys.js";
import { go, route } from "../lib/route.js";
import { number } from "../lib/words.js";
import { addressOf, inspectLink } from "./basics.js";

const LEGEND = { good: "Ready", busy: "Not ready", bad: "Failing", idle: "Ending or ended" };
const MOST_IN_A_STRIP = 12;

export function podGrid(label, pods) {
  const onclick = ({ target }) => target.dataset.index && go(inspectLink(pods[target.dataset.index]));
  const squares = pods.map((pod, index) => {
    const [health, status] = podState(pod);
    const isOpen = route.params.object && route.params.object === addressOf(pod);
    return h("button", {
      key: pod.uid,
      class: `pod ${health}`,
      title: `${pod.namespace}/${pod.name}: ${status}`,
      tabindex: index ? -1 : 0,
      "aria-current": isOpen || null,
      "data-index": index,
    });
  });
  return h("div.pods", { role: "toolbar", "aria-label": label, onclick, onkeydown: arrows("button") }, squares);
}

// Only to look at. Where not all fit, those that are not well come first.
export function podStrip(pods) {
  const healths = pods.map((pod) => podState(pod)[0]);
  const left = healths.length - MOST_IN_A_STRIP;
  if (left > 0) healths.sort((one, other) => (one === "good") - (other === "good"));
  const squares = healths.slice(0, MOST_IN_A_STRIP).map((health) => h("i.pod", { class: health }));
  return h("span.strip", { "aria-hidden": true }, squares, left > 0 && h("small", `+${number(left)}`));
}

export function podLegend() {
  return h(
    "ul.legend",
    Object.entries(LEGEND).map(([health, text]) => h("li", h("i.pod", { class: health }), text)),
  );
}
