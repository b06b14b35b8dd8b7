// The panel at the side. It takes the focus when it opens, and gives it back when it closes.

import { h } from "../lib/dom.js";
import { arrows } from "../lib/keys.js";
import { go, linkWith, replace, route } from "../lib/route.js";
import { remember } from "../lib/screen.js";
import { icon } from "./icons.js";

const CLOSED = { object: "", change: "", tab: "", from: "", pod: "", container: "", previous: "" };

// `tabs` has a function for each title, which draws that tab.
export function drawer({ above, title, facts, actions, tabs, isWide }) {
  remember("drawer", () => {
    const opener = document.activeElement;
    return { close: () => document.activeElement === document.body && opener.focus() };
  });
  const titles = Object.keys(tabs);
  const current = titles.find((each) => each.toLowerCase() === route.params.tab) ?? titles[0];
  const close = { "aria-label": "Close", "aria-keyshortcuts": "Escape", onclick: () => go(linkWith(CLOSED)) };
  const props = { role: "dialog", "aria-label": title, tabindex: -1, mounted: (element) => element.focus() };
  return h(
    "aside.drawer",
    { ...props, key: above + title, class: isWide && "wide" },
    h(
      "header",
      h("div", h("p.above", above), h("h2", title)),
      actions,
      h("button.close.button.quiet", close, icon("close")),
    ),
    h("div.facts", facts),
    h(
      "div.tabs",
      { role: "tablist", onkeydown: arrows("[role=tab]", (each) => each.click()) },
      titles.map((each) => tab(each, each === current)),
    ),
    h("div.panel", { key: current, role: "tabpanel", "aria-label": current, tabindex: 0 }, tabs[current]()),
  );
}

function tab(title, isCurrent) {
  const onclick = () => replace(linkWith({ tab: title.toLowerCase() }));
  return h("button", { role: "tab", "aria-selected": isCurrent, tabindex: isCurrent ? 0 : -1, onclick }, title);
}

export const fact = (name, value) => h("span.fact", h("small", name), value);
