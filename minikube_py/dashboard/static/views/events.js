// Events, newest first.

import { inNamespace, isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { feed } from "../lib/live.js";
import { route } from "../lib/route.js";
import { remember } from "../lib/screen.js";
import { ago } from "../lib/words.js";
import { badge, heading, objectLink, paged, table } from "../parts/basics.js";
import { filter, namespaceFilter, searchBox } from "../parts/filters.js";
import { empty, whenLive } from "../parts/states.js";

export function newestEvents() {
  const { version, byUid } = feed("events");
  // Most times are to the second, so revisions break the ties.
  return remember(`events ${version}`, () =>
    [...byUid.values()].sort((a, b) => b.time - a.time || b.version - a.version),
  );
}

export function events() {
  const type = filter("Type", "type", [
    ["", "All types"],
    ["warning", "Warnings"],
  ]);
  const isWanted = (each) =>
    inNamespace(each) &&
    (each.warning || !route.params.type) &&
    isFound(each.reason, each.message, each.about.kind, each.about.name, each.source);
  return [
    heading(
      "Events",
      "What the controllers have reported in the last hour.",
      searchBox("Find events"),
      type,
      namespaceFilter(),
    ),
    eventTable(isWanted, { namesObjects: true }),
  ];
}

export function eventTable(isWanted, { namesObjects }) {
  const row = (event) =>
    h(
      "tr",
      { key: event.uid },
      h("td.dim.tight", ago(event.time)),
      h("td.tight", badge([event.warning ? "bad" : "idle", event.reason])),
      namesObjects &&
        h(
          "td",
          objectLink(event.about),
          h("small", [event.about.kind, event.about.namespace].filter(Boolean).join(" · ")),
        ),
      h("td", event.message, h("small", event.source, event.count > 1 && ` · ${event.count} times`)),
    );
  const columns = ["Last seen", "Reason", namesObjects && "Object", "Message"].filter(Boolean);
  return whenLive(feed("events"), () => {
    const wanted = newestEvents().filter(isWanted);
    if (!wanted.length) return empty("events", "No events to show", "An event is kept for an hour.");
    return paged(`events ${namesObjects}`, wanted, 100, (shown) => table("Events", columns, shown.map(row)));
  });
}
