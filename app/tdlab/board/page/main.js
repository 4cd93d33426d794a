// The server owns the game. This page sends it actions, and shows the state that comes back.

import { Board } from "./board.js";
import { insist, request, showOffline, sleep } from "./connection.js";
import { setUpDialogs } from "./dialogs.js";
import { byId } from "./dom.js";
import { Hand } from "./hand.js";
import { keepFocus, setUpKeyboard } from "./keyboard.js";
import {
  bringIntoView, CUBE_CHOICES, showError, showPanels, showPips, showPositionId, showStatus,
} from "./panels.js";
import { setUpUpload } from "./upload.js";
import { capital, replyText, roll } from "./words.js";

const main = document.querySelector("main");
const isCalm = matchMedia("(prefers-reduced-motion: reduce)");
const pause = (ms) => sleep(isCalm.matches ? 0 : ms);
const faces = (dice) => dice.map((value) => ({ value }));

const board = new Board(byId("board"), await insist("api/layout"));
const hand = new Hand(board, (source, target) => act("move", { source, target }));
let state = await insist("api/state");
let isLookingBack = false;
let queue = Promise.resolve();
let waiting = 0;

function showCheckers(counts) {
  board.showCheckers(counts);
  showPips(counts);
}

function show() {
  const { reply } = state;
  isLookingBack = false;
  showCheckers(state.checkers);
  board.showCube(state.cube, "double" in state.choices);
  board.showDice([state.dice, faces(reply?.dice ?? [])]);
  if (reply?.steps && !state.can_undo) board.showArrows(1, reply.checkers[0][1], reply.steps);
  else board.showArrows();
  board.diceArea.classList.toggle("ready", state.can_confirm || "roll" in state.choices);
  hand.offer(state.phase === "play" && !state.quiz?.answer ? state.moves : null);
  showPanels(state, (rank) => act("follow-hint", { rank }));
}

async function animate(reply) {
  byId("result").hidden = true;
  board.showArrows();
  board.showCube(state.cube, false);
  board.showDice([[], faces(reply.dice)]);
  showStatus(reply.steps ? `Opponent rolls ${roll(reply.dice)}…` : replyText(reply));
  if (!reply.steps) await pause(500);
  for (const counts of reply.checkers ?? []) {
    showCheckers(counts);
    await pause(counts === reply.checkers[0] ? 500 : 340);
  }
}

/** An action whose answer is lost is not sent again: the state will show whether it arrived. */
async function exchange(action, details) {
  try {
    return await request(`api/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ version: state.version, ...details }),
    });
  } catch {
    showOffline();
    const now = await insist("api/state");
    return now.version === state.version ? { ...now, error: "the server missed that: try it again" } : now;
  }
}

async function perform(action, details) {
  hand.offer(null);
  const [before, { error, ...answer }] = [state, await exchange(action, details)];
  state = answer; // a refusal brings the current state too, so that a second tab catches up
  const hasMovedOn = state.version !== before.version;
  const isAnswered = ["confirm", "cube", "next-game", "new-match"].includes(action) && details.choice !== "roll";
  if (!error && hasMovedOn && isAnswered && state.reply) await animate(state.reply);
  show();
  const isForbiddenMove = error && action === "move" && !hasMovedOn;
  if (isForbiddenMove) showStatus(`${capital(error)}.`, true);
  showError(isForbiddenMove ? null : error);
  if (!error && ["new-match", "position", "resign", "quiz", "question", "back"].includes(action)) scrollTo(0, 0);
  if (state.hints.length && !before.hints.length) bringIntoView(state.quiz ? "quiz" : "hints");
  else if (state.blunder && state.blunder.position !== before.blunder?.position) bringIntoView("blunder");
  if (state.warning && !before.warning) bringIntoView("warning");
  keepFocus();
  return !error;
}

/** After whatever is in hand. It gives whether the server did it. */
function enqueue(action, details) {
  main.setAttribute("aria-busy", ++waiting > 0);
  const done = queue.then(() => perform(action, details));
  queue = done.catch(reportError).then(() => main.setAttribute("aria-busy", --waiting > 0));
  return done;
}

/** A decision is dropped while the board is busy, since it was made on an older position. */
async function act(action, details = {}) {
  return !waiting && enqueue(action, details);
}

async function choose(select, action, details) {
  select.dataset.pending = JSON.stringify(details);
  await enqueue(action, details);
  if (select.dataset.pending === JSON.stringify(details)) delete select.dataset.pending;
}

function lookBack() {
  if (waiting) return;
  if (isLookingBack) return show();
  const { checkers, cube, dice, steps, better, position } = state.blunder;
  isLookingBack = true;
  hand.offer(null);
  showCheckers(checkers);
  board.showCube(cube, false);
  board.showDice([faces(dice), []]);
  board.showArrows(0, checkers[0], steps);
  showPositionId(position);
  showStatus(`Your last decision: ${better} was better.`);
  for (const button of byId("controls").querySelectorAll("button")) button.disabled = true;
  byId("hints").hidden = byId("result").hidden = byId("resign").disabled = true;
  byId("look-back").textContent = "Back to the game";
}

for (const action of ["confirm", "undo", "hint", "next-game", "back"]) byId(action).onclick = () => act(action);
for (const choice of CUBE_CHOICES) byId(choice).onclick = () => act("cube", { choice });
byId("retry").onclick = () => act("question", { number: state.quiz.number });
byId("next-question").onclick = () => act("question", { number: state.quiz.number + 1 });
byId("look-back").onclick = lookBack;
byId("opponent").onchange = ({ target }) => choose(target, "opponent", { name: target.value });
byId("ply").onchange = ({ target }) => choose(target, "depth", { ply: Number(target.value) });
board.diceArea.onclick = () => byId("roll" in state.choices ? "roll" : "confirm").click();
board.cube.onclick = () => "double" in state.choices && byId("double").click();
byId("position").onfocus = () => byId("position").select();

byId("position-form").onsubmit = async (event) => {
  event.preventDefault();
  if (await enqueue("position", { text: byId("position").value })) showPositionId(state.position, true);
};

byId("copy").onclick = async () => {
  await navigator.clipboard.writeText((isLookingBack ? state.blunder : state).position);
  byId("copy").textContent = "Copied";
  setTimeout(() => { byId("copy").textContent = "Copy"; }, 1200);
};

// The second click of a double-click would land on whatever the first has put in its place.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("[data-once]")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

setUpDialogs(() => state, enqueue);
setUpUpload(state.largest_file, enqueue);
setUpKeyboard();
main.hidden = false;
show();
main.setAttribute("aria-busy", false);
