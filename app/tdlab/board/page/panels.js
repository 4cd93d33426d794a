// Everything round the board: the status line, the buttons, the hints and the record.

import { byId, html } from "./dom.js";
import {
  capital, counted, decision, KINDS, percent, quizText, resultText, roll, signed, statusText,
} from "./words.js";

export const CUBE_CHOICES = ["roll", "double", "take", "pass", "beaver"];

function reveal(id, isShown) {
  byId(id).hidden = !isShown;
}

/** With no text it is hidden. The same text is left alone, so that it is not announced again. */
function write(id, text) {
  reveal(id, text);
  if (byId(id).textContent !== (text ?? "")) byId(id).textContent = text ?? "";
}

export function showPips(counts) {
  counts.forEach((side, i) => {
    write(`pips-${i}`, counted(side.reduce((pips, n, point) => pips + n * point, 0), "pip"));
  });
}

export function showError(message) {
  write("error", message);
  if (message) bringIntoView("error");
}

export function bringIntoView(id) {
  byId(id).scrollIntoView({ block: "nearest" });
}

export function showStatus(text, isRefusal = false) {
  write("status", text);
  byId("status").classList.toggle("refusal", isRefusal);
}

/** What the user has typed stays, until it is loaded. */
export function showPositionId(id, replacesTyping = false) {
  const field = byId("position");
  const isUntouched = [field.defaultValue, ""].includes(field.value);
  const isReplaced = (isUntouched || replacesTyping) && field.value !== id;
  field.defaultValue = id;
  if (isReplaced) field.value = id;
  if (isReplaced && field === document.activeElement) field.select(); // a paste still replaces it
}

function showControls(state) {
  const { choices, phase, quiz, result } = state;
  const isStuck = state.can_confirm && !state.can_undo;
  const hasCube = Object.keys(choices).length > 0;
  for (const button of byId("controls").querySelectorAll("button")) button.disabled = false;
  for (const choice of CUBE_CHOICES) write(choice, choices[choice] && capital(choices[choice]));
  if (choices.roll && !quiz) write("roll", "Roll");
  write("confirm", hasCube ? null : isStuck ? "Continue" : "Confirm");
  reveal("undo", !hasCube);
  byId("confirm").disabled = !state.can_confirm;
  byId("undo").disabled = !state.can_undo;
  reveal("hint", !quiz);
  byId("hint").disabled = Boolean(result) || isStuck || (phase === "roll" && !choices.double);
}

function showResult(state) {
  const [isMatch, isLast] = [state.mode === "match", state.phase === "match over"];
  reveal("result", state.result);
  write("result-text", state.result && resultText(state));
  reveal("next-game", isMatch && !isLast);
  for (const id of ["result-review", "result-quiz"]) reveal(id, isMatch && isLast);
}

function showHints({ hints, phase, quiz, coach_ply: ply }, tryPlay) {
  reveal("hints", hints.length);
  write("hints-title", `Best at ${ply}-ply`);
  byId("hints").querySelector("tbody").replaceChildren(...hints.map((hint, rank) => {
    let choice = phase === "play" ? hint.choice : capital(hint.choice);
    if (phase === "play") {
      choice = html("button", { title: "Make this play on the board" }, choice);
      choice.addEventListener("click", () => tryPlay(rank));
    }
    return html("tr", { class: hint.choice === quiz?.answer?.choice ? "answer" : "" },
      html("td", {}, choice),
      html("td", {}, percent(hint.win)),
      html("td", {}, `${Math.round(100 * hint.win_gammon)} / ${Math.round(100 * hint.lose_gammon)}%`),
      html("td", {}, signed(hint.equity)),
      html("td", {}, rank ? hint.loss.toFixed(3) : ""));
  }));
}

function showBlunder({ blunder }) {
  reveal("blunder", blunder);
  if (!blunder) return;
  write("blunder-text", `${decision(blunder)} lost ${blunder.loss.toFixed(3)} in equity. Better was ${blunder.better}.`);
  write("look-back", blunder.dice.length ? "Show the better play" : "Show the position");
}

function showQuiz({ quiz, hints }) {
  reveal("quiz", quiz);
  if (!quiz) return;
  write("quiz-title", `Question ${quiz.number + 1} of ${quiz.questions}`);
  write("quiz-text", quizText(quiz, hints));
  reveal("retry", quiz.answer);
  write("next-question", quiz.number + 1 < quiz.questions ? (quiz.answer ? "Next question" : "Skip") : null);
  byId("next-question").classList.toggle("primary", Boolean(quiz.answer));
}

function showLog({ log, game, mode }) {
  reveal("moves", mode !== "quiz");
  reveal("back", mode !== "match");
  write("game-title", mode === "match" ? `Game ${game}` : "Practice: not scored");
  byId("log").replaceChildren(...log.map((entry) =>
    html("li", { class: entry.is_blunder ? "blunder" : "" },
      html("span", { class: `chip ${entry.side ? "far" : "near"}`, role: "img", "aria-label": entry.side ? "Opponent" : "You" }),
      html("span", { class: "dice" }, roll(entry.dice)),
      `${entry.choice}${entry.is_blunder ? " ??" : ""}`)));
  byId("log").scrollTop = byId("log").scrollHeight;
}

/** A list is rebuilt only if it differs, since that would close it under the user's hand. */
function offer(id, options, value) {
  const select = byId(id);
  if (String([...select.options].map((option) => option.value)) !== String(options.map(([, each]) => each))) {
    select.replaceChildren(...options.map(([text, each]) => new Option(text, each)));
  }
  if (!select.dataset.pending && select.value !== String(value)) select.value = value;
}

function showSettings(state) {
  const { opponents, opponent, plies, ply, resignations, has_record: hasRecord } = state;
  const canSearch = plies.length > 1;
  write("opponent-name", state.quiz ? "Opponent" : canSearch ? `${opponent}, ${ply}-ply` : opponent);
  offer("opponent", opponents.map((name) => [name, name]), opponent);
  offer("ply", plies.map((n) => [`${n}-ply`, n]), canSearch ? ply : 1);
  byId("ply").disabled = !canSearch;
  byId("resign").disabled = !resignations.length;
  resignations.forEach((points, k) => write(`resign-${k + 1}`, `${capital(KINDS[k])}: ${counted(points, "point")}`));
  byId("quiz-me").disabled = !hasRecord;
  for (const [id, address] of [["review", "review"], ["download", "games.mat"]]) {
    if (hasRecord) byId(id).href = address;
    else byId(id).removeAttribute("href");
  }
}

export function showPanels(state, tryPlay) {
  showStatus(statusText(state));
  write("rules", state.rules);
  write("warning", state.warning);
  state.score.forEach((points, side) => write(`score-${side}`, `${points}${state.length ? ` / ${state.length}` : ""}`));
  showPositionId(state.position);
  showHints(state, tryPlay);
  for (const show of [showControls, showResult, showBlunder, showQuiz, showSettings, showLog]) show(state);
}
