// The server owns the game. This page sends it actions, and shows the state that comes back.

import { Board } from "./board.js";
import { byId } from "./dom.js";
import { Hand } from "./hand.js";
import { showError, showPanels, showPips, showStatus } from "./panels.js";

const NO_SERVER = "The server does not answer. Is `tdlab play` still running?";
const main = document.querySelector("main");
const isCalm = matchMedia("(prefers-reduced-motion: reduce)");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, isCalm.matches ? 0 : ms));
const request = async (path, options) => (await fetch(path, options)).json();
const faces = (dice) => dice.map((value) => ({ value }));

const board = new Board(byId("board"), await request("api/layout"));
const hand = new Hand(board, (source, target) => act("move", { source, target }));
let state = await request("api/state");
let isLookingBack = false;

function showCheckers(counts) {
  board.showCheckers(counts);
  showPips(counts);
}

function show() {
  const { reply } = state;
  isLookingBack = false;
  showCheckers(state.checkers);
  board.showDice([state.dice, faces(reply?.dice ?? [])]);
  if (reply && !state.can_undo) board.showArrows(1, reply.checkers[0][1], reply.steps);
  else board.showArrows();
  board.diceArea.classList.toggle("ready", state.can_confirm);
  hand.offer(state.moves);
  showPanels(state, (rank) => act("follow-hint", { rank }));
  main.setAttribute("aria-busy", false);
}

async function animate(reply) {
  showStatus(`Opponent rolls ${reply.dice.join("-")}…`);
  board.showArrows();
  board.showDice([[], faces(reply.dice)]);
  for (const counts of reply.checkers) {
    showCheckers(counts);
    await pause(counts === reply.checkers[0] ? 500 : 340);
  }
}

async function act(action, details = {}) {
  if (main.getAttribute("aria-busy") === "true") return;
  main.setAttribute("aria-busy", true);
  hand.offer({});
  const { error, ...answer } = await request(`api/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ version: state.version, ...details }),
  }).catch(() => ({ error: NO_SERVER }));
  // A refusal brings the current state too, so that a second tab catches up.
  if (answer.version) state = answer;
  if (!error && state.reply && ["confirm", "new"].includes(action)) await animate(state.reply);
  show();
  showError(error);
  return !error;
}

function lookBack() {
  if (isLookingBack) return show();
  const { checkers, dice, steps, better } = state.blunder;
  isLookingBack = true;
  hand.offer({});
  showCheckers(checkers);
  board.showDice([faces(dice), []]);
  board.showArrows(0, checkers[0], steps);
  showStatus(`Your last turn: ${better} was better.`);
  for (const id of ["hint", "undo", "confirm"]) byId(id).disabled = true;
  byId("hints").hidden = true;
  byId("show-better").textContent = "Back to the game";
}

const mayLeaveGame = () =>
  state.result || !state.log.some((turn) => turn.side === 0) || confirm("Leave this game unfinished?");

const changeOpponent = () => act("opponent", { name: byId("opponent").value, ply: Number(byId("ply").value) });

byId("confirm").onclick = () => act(state.result ? "new" : "confirm");
byId("undo").onclick = () => act("undo");
byId("hint").onclick = () => act("hint");
byId("new").onclick = () => mayLeaveGame() && act("new");
byId("show-better").onclick = lookBack;
byId("opponent").onchange = byId("ply").onchange = changeOpponent;
board.diceArea.onclick = () => state.can_confirm && byId("confirm").click();
byId("position").onfocus = () => byId("position").select();

byId("position-form").onsubmit = async (event) => {
  event.preventDefault();
  const text = byId("position").value;
  if (mayLeaveGame() && !(await act("position", { text }))) byId("position").value = text;
};

byId("copy").onclick = async () => {
  await navigator.clipboard.writeText(state.position);
  byId("copy").textContent = "Copied";
  setTimeout(() => { byId("copy").textContent = "Copy"; }, 1200);
};

document.addEventListener("keydown", (event) => {
  const id = { h: "hint", u: "undo", " ": "confirm" }[event.key.toLowerCase()];
  const isTaken = event.target.closest(id === "confirm" ? "input, select, button, a" : "input, select");
  if (!id || isTaken || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId(id).click();
});

show();
