// What stands in for content that is not there: yet, at all, or for this user.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

export function empty(symbol, title, ...explanation) {
  return h(
    "div.empty",
    icon(symbol),
    h("strong", title),
    explanation.map((each) => each && h("p", each)),
  );
}

export function notice(health, ...content) {
  const role = health === "bad" ? "alert" : "status";
  return h("div.notice", { class: health, role }, icon(health === "good" ? "check" : "warning"), h("div", content));
}

const loading = () => h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
const forbidden = (message) => empty("lock", "You are not allowed to see this", message);

// Draws the value of a call, once there is one.
export function whenAnswered({ value, error }, draw) {
  if (value !== undefined) return draw(value);
  if (!error) return loading();
  if (error.reason === "Forbidden") return forbidden(error.message);
  return empty("warning", error.reason === "NotFound" ? "Not found" : "This cannot be shown", error.message);
}

// Draws the rows of a feed, once it has them.
export function whenLive({ state, isKnown, message, rows }, draw) {
  if (isKnown) return [state === "live" && message && notice("busy", message), draw(rows)];
  return unknown(state, message, "This cluster does not have this kind");
}

// Draws the answer to a question that is followed, once there is one.
export function whenKnown({ state, isKnown, message, answer }, draw) {
  return isKnown ? draw(answer) : unknown(state, message, "Not found");
}

function unknown(state, message, ifAbsent) {
  if (state === "loading") return loading();
  if (state === "forbidden") return forbidden(message);
  const titles = { absent: ifAbsent, away: "No answer from the cluster", failed: "This cannot be shown" };
  return empty("warning", titles[state], message);
}
