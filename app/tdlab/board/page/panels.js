// Everything round the board: the status line, the buttons, the hints and the record.

import { byId, html } from "./dom.js";

const percent = (chance) => `${(100 * chance).toFixed(1)}%`;
const signed = (equity) => `${equity < 0 ? "−" : "+"}${Math.abs(equity).toFixed(3)}`;
const roll = (dice) => dice.join("-");
const playText = ({ dice, play }) => `${roll(dice)}: ${play || "cannot move"}`;

export function showPips(counts) {
  counts.forEach((side, i) => {
    byId(`pips-${i}`).textContent = side.reduce((pips, n, point) => pips + n * point, 0);
  });
}

export function showError(message) {
  byId("error").hidden = !message;
  byId("error").textContent = message ?? "";
  if (message) byId("error").scrollIntoView({ block: "nearest" });
}

export function showStatus(text) {
  byId("status").textContent = text;
}

function status({ result, reply, dice, moves, can_undo: hasMoved }) {
  if (result) {
    const how = ["", " by a gammon", " by a backgammon"][result.points - 1];
    const points = `${result.points} point${result.points > 1 ? "s" : ""}`;
    return `${result.winner === 0 ? "You win" : "You lose"} ${points}${how}.`;
  }
  const yours = roll(dice.slice(0, 2).map((die) => die.value));
  const theirs = reply ? `Opponent rolled ${playText(reply)}. ` : "";
  if (Object.keys(moves).length) return `${theirs}You have ${yours} to play.`;
  return hasMoved ? "Confirm your play, or undo." : `${theirs}You cannot move with ${yours}.`;
}

function showHints(hints, tryPlay) {
  byId("hints").hidden = !hints.length;
  byId("hints").querySelector("tbody").replaceChildren(...hints.map((hint, rank) => {
    const button = html("button", { title: "Make this play on the board" }, hint.play);
    button.addEventListener("click", () => tryPlay(rank));
    return html("tr", {},
      html("td", {}, button),
      html("td", {}, percent(hint.win)),
      html("td", {}, `${Math.round(100 * hint.win_gammon)} / ${Math.round(100 * hint.lose_gammon)}%`),
      html("td", {}, signed(hint.equity)));
  }));
}

function showLog({ log, game, is_practice: isPractice }) {
  byId("game-title").textContent = isPractice ? "Practice: not scored or saved" : `Game ${game}`;
  byId("log").replaceChildren(...log.map((turn) =>
    html("li", { class: turn.is_blunder ? "blunder" : "" },
      html("span", { class: `chip ${turn.side ? "far" : "near"}`, role: "img", "aria-label": turn.side ? "Opponent" : "You" }),
      html("span", { class: "dice" }, roll(turn.dice)),
      `${turn.play || "cannot move"}${turn.is_blunder ? " ??" : ""}`)));
  byId("log").scrollTop = byId("log").scrollHeight;
}

function showSettings({ opponents, opponent, plies, ply, position }) {
  byId("opponent-name").textContent = plies.length > 1 ? `${opponent}, ${ply}-ply` : opponent;
  byId("opponent").replaceChildren(...opponents.map((name) => new Option(name, name, false, name === opponent)));
  byId("ply").replaceChildren(...plies.map((n) => new Option(`${n}-ply`, n, false, n === ply)));
  byId("ply").disabled = plies.length < 2;
  byId("position").value = position;
}

export function showPanels(state, tryPlay) {
  const { blunder, result } = state;
  const canMove = Object.keys(state.moves).length > 0;
  const isStuck = !result && !canMove && !state.can_undo;
  showStatus(status(state));
  state.score.forEach((points, side) => { byId(`score-${side}`).textContent = points; });
  byId("undo").disabled = !state.can_undo;
  byId("hint").disabled = Boolean(result) || isStuck;
  byId("confirm").disabled = canMove;
  byId("confirm").textContent = result ? "Next game" : isStuck ? "Pass" : "Confirm";
  if (state.has_record) byId("download").href = "games.mat";
  byId("blunder").hidden = !blunder;
  byId("show-better").textContent = "Show the better play";
  if (blunder) {
    byId("blunder-text").textContent =
      `${playText(blunder)} lost ${blunder.loss.toFixed(3)} in equity. Better was ${blunder.better}.`;
  }
  showHints(state.hints, tryPlay);
  showSettings(state);
  showLog(state);
}
