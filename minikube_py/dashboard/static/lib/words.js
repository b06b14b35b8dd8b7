// Numbers and times as people read them.

import { h } from "./dom.js";
import { now } from "./live.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
];
const numbers = new Intl.NumberFormat("en");

export const number = (amount) => numbers.format(amount);
export const count = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;

// By the cluster's clock, which may be ahead of the wall.
export function age(epoch, suffix = "") {
  const seconds = Math.max(0, now() - epoch);
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  const moment = new Date(epoch * 1000).toISOString();
  return h("time", { datetime: moment, title: moment }, `${Math.floor(seconds / size)}${unit}${suffix}`);
}

export const ago = (epoch) => age(epoch, " ago");
export const shortImage = (image) => image.split("/").at(-1);
