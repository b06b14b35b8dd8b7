// The page's copy of the cluster, kept current by one WebSocket. feed.py describes the messages.

import { call, key } from "./api.js";
import { change, redraw, remember } from "./screen.js";

const RETRY_MS = 1000;
const MOST_QUIET_SECONDS = 8; // The server sends something every second, unless it is paused.

// The state is connecting, open, lost or locked. `epoch` counts the times that everything was read afresh.
export const link = { state: "connecting", clockOffset: 0, isSilent: false, epoch: 0 };

const feeds = new Map();
const subscriptions = new Map();
let socket, retry;
let quietSeconds = 0;
let lastNumber = 0;

class Feed {
  state = "loading"; // Then live, forbidden, absent, away or failed.
  message = "";
  version = 0;
  isKnown = false; // Whether the rows are, or were when the cluster last answered, all that there is.
  answer = undefined; // In place of rows, for a question such as "why".
  byUid = new Map();
  #sorted = [];

  get rows() {
    return (this.#sorted ??= [...this.byUid.values()].sort(byName));
  }

  take({ state, message = "", rows = {}, answer }) {
    if (state === "live" && this.state === "away") link.epoch++;
    if (state) Object.assign(this, { state, message });
    if (state && state !== "away") Object.assign(this, { byUid: new Map(), isKnown: state === "live", answer });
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

// Follows a table, or the answer to a question, for as long as the page shows it. objects.py lists the questions.
export function followed(name, subject = {}) {
  remember(`feed ${name} ${JSON.stringify(subject)}`, () => {
    const subscription = { feed: name, number: ++lastNumber, subject };
    feeds.delete(name);
    ask(subscription);
    return { close: () => subscriptions.get(name) === subscription && ask({ feed: name, number: ++lastNumber }) };
  });
  return feed(name);
}

function ask(subscription) {
  subscriptions.set(subscription.feed, subscription);
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(subscription));
}

export const isClusterAway = () =>
  link.isSilent || [...feeds].some(([name, each]) => !subscriptions.has(name) && each.state === "away");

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
    subscriptions.forEach(ask);
    quietSeconds = 0;
    change(link, { state: "open", epoch: link.epoch + 1 });
  };
}

// Ticks are counted, not the time, so that a page that was itself held up does not blame the server.
setInterval(() => {
  if (link.state === "open" && ++quietSeconds > MOST_QUIET_SECONDS) change(link, { state: "lost" });
}, 1000);

function lose() {
  change(link, { state: "lost" });
  retry = setTimeout(connect, RETRY_MS);
}

function receive({ feeds: updates, ...pulse }) {
  for (const [name, update] of Object.entries(updates)) {
    if (update.number === subscriptions.get(name)?.number) feed(name).take(update);
  }
  quietSeconds = 0;
  change(link, { state: "open", ...pulse });
}
