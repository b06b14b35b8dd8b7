import { h } from "../lib/dom.js";

const PATHS = {
  overview: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  workloads: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  events: "M3 12h4l3-8 4 16 3-8h4",
  objects: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  watchers: "M2 12s3.5-7 10-7 10 7 10 7-3.5 7-10 7S2 12 2 12zM12 9a3 3 0 100 6 3 3 0 000-6z",
  apply: "M14 3H6v18h12V7zM12 11v6M9 14h6",
  runbooks: "M5 4h14v16H5zM10 9l5 3-5 3z",
  clusters: "M4 5h16v5H4zM4 14h16v5H4zM7.5 7.5v.01M7.5 16.5v.01",
  changes: "M13 2L4 14h7l-1 8 9-12h-7z",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l5 5",
  close: "M6 6l12 12M18 6L6 18",
  chevron: "M9 6l6 6-6 6",
  plus: "M12 5v14M5 12h14",
  check: "M5 13l4 4L19 7",
  warning: "M12 3L2 20h20zM12 10v4M12 17v.01",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 018 0v4",
  again: "M20 12a8 8 0 11-3-6.2M20 3v5h-5",
  log: "M4 6l5 5-5 5M12 18h8",
  theme: "M20 14.5A8.5 8.5 0 019.5 4a8.5 8.5 0 1010.5 10.5z",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
