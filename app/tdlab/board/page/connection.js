// Talking to the server, and waiting for it while it is away.

import { byId } from "./dom.js";

const PATIENCE = 5000;
const RETRY = 500;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Throws if the server is gone, or is too slow and the options have no signal of their own. */
export async function request(path, options = {}) {
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(), PATIENCE);
  return (await fetch(path, { signal: deadline.signal, ...options })).json();
}

export function showOffline() {
  byId("offline").textContent =
    "The server does not answer. Is tdlab play still running? The game goes on when it is back.";
  byId("offline").hidden = false;
}

/** Asks until there is an answer. */
export async function insist(path) {
  for (;;) {
    try {
      const answer = await request(path);
      byId("offline").hidden = true;
      return answer;
    } catch {
      showOffline();
      await sleep(RETRY);
    }
  }
}
