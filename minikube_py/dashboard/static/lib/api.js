// Calls to the dashboard's server. The key is in localStorage, which unlike a cookie belongs to this port alone.

import { queryOf } from "./route.js";
import { change, redraw, remember } from "./screen.js";

const PAUSE_MS = 700; // Between two readings of something that keeps changing.
const RETRY_MS = 3000;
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

// Gives {value, error}, both unset at first. It is read again when a watch has changed `version`, and
// for as long as it fails.
export function fetched(path, params = {}, version = "") {
  const state = remember(path + queryOf(params), () => ({}));
  if ((state.version !== version || state.error) && !state.isBusy) {
    Object.assign(state, { version, isBusy: true });
    call("GET", path, params)
      .then((value) => change(state, { value, error: null }))
      .catch((error) => change(state, { value: undefined, error }))
      .finally(() => setTimeout(() => change(state, { isBusy: false }), state.error ? RETRY_MS : PAUSE_MS));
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

// Like `fetched`, for text that keeps coming. It is asked for again if it fails, or ends though it `isEndless`.
export function streamed(path, params, version, isEndless) {
  return remember([path + queryOf(params), version, isEndless].join(), () => {
    const reading = new AbortController();
    const state = { close: () => reading.abort() };
    const read = async () => {
      if (reading.signal.aborted) return;
      await readInto(state, send("GET", path, params, undefined, reading.signal)).catch((error) =>
        change(state, { error }),
      );
      if (state.error || isEndless) setTimeout(read, RETRY_MS);
    };
    read();
    return state;
  });
}

async function readInto(state, response) {
  const reader = (await response).body.pipeThrough(new TextDecoderStream()).getReader();
  change(state, { value: state.value ?? "", error: null });
  for (let piece, text = ""; !(piece = await reader.read()).done; change(state, { value: text })) {
    text = (text + piece.value).slice(-MOST_LOG_CHARACTERS);
  }
}
