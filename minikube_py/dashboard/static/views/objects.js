// The objects of any kind, with the columns that `get` shows.

import { isFound } from "../lib/cluster.js";
import { h } from "../lib/dom.js";
import { followed } from "../lib/live.js";
import { route } from "../lib/route.js";
import { age } from "../lib/words.js";
import { heading, objectLink, paged, table } from "../parts/basics.js";
import { filter, namespaceFilter, searchBox } from "../parts/filters.js";
import { empty, whenLive } from "../parts/states.js";

export const knownKinds = () => followed("kinds").answer ?? [];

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
      const names = found[0].cells.map(([name]) => name);
      const columns = ["Name", found[0].namespace && "Namespace", ...names, "Age"].filter(Boolean);
      const draw = (object) => row(object, names);
      return paged("objects", found, 100, (shown) => table("Objects", columns, shown.map(draw)));
    }),
  ];
}

// Just after a definition has changed, rows may differ in their columns.
function row(object, names) {
  const valueOf = (name, index) => (object.cells[index]?.[0] === name ? object.cells[index][1] : null);
  return h(
    "tr",
    { key: object.uid },
    h("td", { "data-label": "Name" }, objectLink(object, "yaml")),
    object.namespace && h("td.dim", { "data-label": "Namespace" }, object.namespace),
    names.map((name, index) => h("td", { "data-label": name }, String(valueOf(name, index) ?? ""))),
    h("td.dim.tight", { "data-label": "Age" }, age(object.created)),
  );
}
