// The objects of any kind, with the columns that `get` shows.

import { fetched } from "../lib/api.js";
import { isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { followed, link } from "../lib/live.js";
import { route } from "../lib/route.js";
import { age } from "../lib/words.js";
import { heading, objectLink, paged, table } from "../parts/basics.js";
import { filter, namespaceFilter, searchBox } from "../parts/filters.js";
import { empty, whenLive } from "../parts/states.js";

export const knownKinds = () => fetched("/api/kinds", {}, link.epoch).value ?? [];

export function objects() {
  const { kind: resource = "services", namespace } = route.params;
  const choices = knownKinds().map((each) => [each.resource, `${each.kind} (${each.apiVersion})`]);
  const kind = filter("Kind", "kind", choices, resource);
  return [
    heading("Objects", "Every kind that the cluster serves.", searchBox("Find objects"), kind, namespaceFilter()),
    whenLive(followed("browsed", { resource, namespace }), (rows) => {
      const found = rows.filter((each) =>
        isFound(
          each.name,
          each.namespace,
          each.cells.map(([, value]) => value),
        ),
      );
      if (!found.length) return empty("objects", rows.length ? "No object matches" : `There are no ${resource} here`);
      const columns = ["Name", found[0].namespace && "Namespace", ...found[0].cells.map(([name]) => name), "Age"];
      return paged("objects", found, 100, (shown) => table("Objects", columns.filter(Boolean), shown.map(row)));
    }),
  ];
}

function row(object) {
  return h(
    "tr",
    { key: object.uid },
    h("td", objectLink(object, "yaml")),
    object.namespace && h("td.dim", object.namespace),
    object.cells.map(([, value]) => h("td", String(value ?? ""))),
    h("td.dim.tight", age(object.created)),
  );
}
