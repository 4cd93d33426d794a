// Shortcuts, and keeping the focus on what comes next.

import { byId } from "./dom.js";

const SHORTCUTS = {
  h: ["hint"],
  u: ["undo"],
  d: ["double"],
  t: ["take"],
  p: ["pass"],
  b: ["beaver"],
  n: ["next-game", "next-question"],
  " ": ["roll", "confirm"],
};
// A second press must not start a game or answer a double, so those get the focus only nearby.
const NEXT = ["#result", ".slot.source", "#roll", "#confirm", "#next-question", "#controls"];
const isUsable = (element) => element?.getClientRects().length && !element.matches(":disabled");

let isInUse = false;

export function setUpKeyboard() {
  document.addEventListener("pointerdown", () => { isInUse = false; });
  document.addEventListener("keydown", (event) => {
    if (["Tab", "Enter"].includes(event.key)) isInUse = true;
    const button = SHORTCUTS[event.key.toLowerCase()]?.map(byId).find(isUsable);
    const isTaken = event.target.closest(`input, select, dialog${event.key === " " ? ", button, a" : ""}`);
    if (!button || isTaken || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    button.click();
  });
}

/** If what had the focus is gone or done with, it goes to the next thing to do. */
export function keepFocus() {
  const held = document.activeElement;
  const isSpent = held === document.body || !isUsable(held) || held.tabIndex < 0 || held.closest("[data-once]");
  if (!isInUse || !isSpent) return;
  NEXT.map((selector) => document.querySelector(selector)).find(isUsable).focus({ preventScroll: true });
}
