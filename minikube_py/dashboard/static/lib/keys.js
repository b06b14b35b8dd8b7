// The keyboard.

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// A keydown handler for a group that is one stop for Tab, and within which the arrows, Home and End move.
export function arrows(selector, onArrival) {
  return (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const items = [...event.currentTarget.querySelectorAll(selector)];
    const here = items.indexOf(event.target);
    const there = items[{ Home: 0, End: items.length - 1 }[event.key] ?? here + STEPS[event.key]];
    if (here < 0 || !there) return;
    event.preventDefault();
    there.focus();
    onArrival?.(there);
  };
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !document.querySelector("dialog[open]")) {
    document.querySelector(".drawer .close")?.click();
  } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.querySelector("input[type=search]")?.focus();
  }
});
