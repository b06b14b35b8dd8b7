// The page is one function of its state, drawn again at most once a frame.

import { patch } from "./dom.js";

let draw = () => [];
let isDue = false;
let kept = new Map();
let used = new Map();

export function show(view) {
  draw = view;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    patch(document.getElementById("app"), [draw()]);
    for (const [name, state] of kept) if (!used.has(name)) state.close?.();
    [kept, used] = [used, new Map()];
  });
}

// State that lasts as long as each frame asks for it by this name. Then its `close`, if it has one, is called.
export function remember(name, make) {
  if (!used.has(name)) used.set(name, kept.get(name) ?? make());
  return used.get(name);
}

export function change(state, values) {
  Object.assign(state, values);
  redraw();
}
