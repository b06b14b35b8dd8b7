// The page's copy of the cluster, kept current by one WebSocket. feed.py describes the messages.

import { call, key } from "./api.js";
import { change, redraw, remember } from "./screen.js";

const RETRY_MS = 1000;

// The state is connecting, open, lost or locked. `epoch` counts the times that everything was read afresh.
export const link = { state: "connecting", clockOffset: 0, epoch: 0 };

const feeds = new Map();
const subscriptions = new Map();
let socket, retry;

class Feed {
  state = "loading"; // Then live, forbidden, absent, away or failed.
  message = "";
  version = 0;
  isKnown = false; // Whether the rows are, or were when the cluster last answered, all that there is.
  byUid = new Map();
  #sorted = [];

  get rows() {
    return (this.#sorted ??= [...this.byUid.values()].sort(byName));
  }

  take({ state, message = "", rows = {} }) {
    if (state === "live" && this.state === "away") link.epoch++;
    if (state) Object.assign(this, { state, message });
    if (state && state !== "away") Object.assign(this, { byUid: new Map(), isKnown: state === "live" });
    for (const [uid, row] of Object.entries(rows)) row ? this.byUid.set(uid, row) : this.byUid.delete(uid);
    this.#sorted = null;
    this.version++;
  }
}

function byName(one, other) {
  const field = one.namespace === other.namespace ? "name" : "namespace";
  return one[field] < other[field] ? -1 : 1;
}

export function feed(name) {
  if (!feeds.has(name)) feeds.set(name, new Feed());
  return feeds.get(name);
}

// Follows a list or one object of any kind, for as long as the page shows it.
export function followed(name, { resource, namespace = "", name: objectName = "" }) {
  const subscription = JSON.stringify({ feed: name, resource, namespace, name: objectName });
  remember(subscription, () => {
    feeds.delete(name);
    ask(name, subscription);
    return { close: () => subscriptions.get(name) === subscription && ask(name, JSON.stringify({ feed: name })) };
  });
  return feed(name);
}

function ask(name, subscription) {
  subscriptions.set(name, subscription);
  if (socket?.readyState === WebSocket.OPEN) socket.send(subscription);
}

export const isClusterAway = () => [...feeds].some(([name, each]) => !subscriptions.has(name) && each.state === "away");

export const now = () => Date.now() / 1000 + link.clockOffset;

export async function connect() {
  clearTimeout(retry);
  try {
    await call("GET", "/api/session");
  } catch (error) {
    return error.reason === "Locked" ? change(link, { state: "locked" }) : lose();
  }
  if (socket?.readyState <= WebSocket.OPEN) return;
  socket = new WebSocket(`ws://${location.host}/api/feed`, ["mkp", key()]);
  socket.onclose = lose;
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onopen = () => {
    subscriptions.forEach((subscription) => socket.send(subscription));
    change(link, { state: "open", epoch: link.epoch + 1 });
  };
}

function lose() {
  change(link, { state: "lost" });
  retry = setTimeout(connect, RETRY_MS);
}

function receive(message) {
  link.clockOffset = message.clockOffset;
  for (const [name, update] of Object.entries(message.feeds)) {
    if (JSON.stringify(update.subscription) === subscriptions.get(name)) feed(name).take(update);
  }
  redraw();
}
