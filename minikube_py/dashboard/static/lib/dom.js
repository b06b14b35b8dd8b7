// Views describe elements with `h`, and `patch` makes the document match, so focus and scrolling survive an update.
// A string only ever becomes a text node or the value of an attribute. Nothing here parses HTML.

const SVG_TAGS = new Set(["svg", "path"]);
const LIVE_PROPERTIES = new Set(["value", "checked"]);
const drawn = new WeakMap(); // The props that each element was last given.

// h("a.button.primary", {href}, "Save"). Besides attributes, the props may hold `on...` handlers, `style`,
// a `key` that tells an element from its siblings, and `mounted` and `updated`, which are given the element.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = children[0]?.constructor === Object && !children[0].tag;
  const props = hasProps ? children.shift() : {};
  if (classes.length) props.class = [...classes, props.class || ""].join(" ").trim();
  return { tag, props, children: children.flat(Infinity).filter((each) => each || each === 0) };
}

export function patch(parent, children) {
  const unused = Map.groupBy([...parent.childNodes], (node) => identity(node.localName, drawn.get(node)));
  const nodes = children.map((child) => unused.get(identity(child.tag, child.props))?.shift() ?? create(child));
  for (const left of unused.values()) left.forEach((node) => node.remove());
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, children[index]);
  });
}

function identity(tag, props) {
  return tag ? `${tag} ${props.key ?? props.class?.split(" ", 1)[0]}` : "";
}

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const [before, props] = [drawn.get(node), child.props];
  drawn.set(node, props);
  if (child.children.length || node.firstChild) patch(node, child.children);
  for (const name in before) if (!(name in props)) assign(node, name, undefined);
  for (const name in props) {
    if (props[name] !== (LIVE_PROPERTIES.has(name) ? node[name] : before?.[name])) assign(node, name, props[name]);
  }
  if (!before) props.mounted?.(node);
  props.updated?.(node);
}

function assign(element, name, value) {
  if (name === "key" || name === "mounted" || name === "updated") return;
  if (name.startsWith("on") || LIVE_PROPERTIES.has(name)) element[name] = value ?? null;
  else if (name === "style") Object.entries(value ?? {}).forEach((entry) => element.style.setProperty(...entry));
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
