// Where the user is, kept in the address: #/workloads?namespace=shop&object=pods/shop/web-0&tab=logs

import { redraw } from "./screen.js";

export const route = { view: "", params: {} };

function read() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  Object.assign(route, { view: view || "overview", params: Object.fromEntries(new URLSearchParams(query)) });
  redraw();
}

export function queryOf(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return query && `?${query.replaceAll("%2F", "/")}`;
}

export const linkTo = (view, params = {}) => `#/${view}${queryOf(params)}`;

// This place, with some of its parameters changed.
export const linkWith = (params) => linkTo(route.view, { ...route.params, ...params });

export function go(link) {
  history.pushState(null, "", link);
  read();
}

// For what Back should not step through, such as each letter of a search.
export function replace(link) {
  history.replaceState(null, "", link);
  read();
}

addEventListener("hashchange", read);
read();
