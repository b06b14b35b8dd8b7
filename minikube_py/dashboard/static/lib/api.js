// Calls to the dashboard's server. The key is in localStorage, which unlike a cookie belongs to this port alone.

import { queryOf } from "./route.js";
import { change, redraw, remember } from "./screen.js";

const PAUSE_MS = 700; // Between two readings of something that keeps changing.
const MOST_LOG_CHARACTERS = 500_000;

export const key = () => localStorage.getItem("key") ?? "";

export async function redeem(ticket) {
  localStorage.setItem("key", (await call("POST", "/open", {}, { ticket })).key);
}

// A refusal is thrown as an Error with the fields of its Status.
async function send(method, path, params, body, signal) {
  const options = { method, signal, headers: { Authorization: `Bearer ${key()}` }, body: JSON.stringify(body) };
  const response = await fetch(path + queryOf(params), options).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  if (response.ok) return response;
  const status = await response.json().catch(() => ({ message: response.statusText }));
  throw Object.assign(new Error(), status);
}

export async function call(method, path, params = {}, body = undefined) {
  return (await send(method, path, params, body)).json();
}

// Gives {value, error}, both unset at first. It is read again when a watch has changed `version`.
export function fetched(path, params = {}, version = "") {
  const state = remember(path + queryOf(params), () => ({}));
  if (state.version !== version && !state.isBusy) {
    Object.assign(state, { version, isBusy: true });
    call("GET", path, params)
      .then((value) => change(state, { value, error: null }))
      .catch((error) => change(state, { value: undefined, error }))
      .finally(() => setTimeout(() => change(state, { isBusy: false }), PAUSE_MS));
  }
  return state;
}

// Like `fetched`, for a question that changes as the user types. The last answer stays until the next has come.
export function answered(path, body, delay, version = "") {
  const state = remember(path, () => ({ close: () => clearTimeout(state.timer) }));
  const question = JSON.stringify([body, version]);
  if (state.question !== question) {
    const settle = (outcome) => state.question === question && change(state, { isStale: false, ...outcome });
    const ask = () =>
      call("POST", path, {}, body).then(
        (value) => settle({ value, error: null }),
        (error) => settle({ value: undefined, error }),
      );
    state.close();
    Object.assign(state, { question, isStale: true, timer: setTimeout(ask, delay) });
  }
  return state;
}

// Like `fetched`, for text that keeps coming.
export function streamed(path, params, version) {
  return remember(path + queryOf(params) + version, () => {
    const reading = new AbortController();
    const state = { close: () => reading.abort() };
    readInto(state, send("GET", path, params, undefined, reading.signal)).catch((error) => change(state, { error }));
    return state;
  });
}

async function readInto(state, response) {
  const reader = (await response).body.pipeThrough(new TextDecoderStream()).getReader();
  change(state, { value: "" });
  for (let piece; !(piece = await reader.read()).done; redraw()) {
    state.value = (state.value + piece.value).slice(-MOST_LOG_CHARACTERS);
  }
}
