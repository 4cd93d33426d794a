// Numbers and sentences.

const NAMES = ["You", "Opponent"];
export const KINDS = ["a single game", "a gammon", "a backgammon"];

export const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const percent = (chance) => `${(100 * chance).toFixed(1)}%`;
export const roll = (dice) => dice.join("-");
export const decision = ({ dice, choice }) => (dice.length ? `${roll(dice)}: ${choice}` : capital(choice));

export function signed(equity) {
  const size = Math.abs(equity).toFixed(3);
  return Number(size) === 0 ? size : `${equity < 0 ? "−" : "+"}${size}`;
}

export function replyText({ dice, choice }) {
  if (dice.length) return `Opponent rolled ${decision({ dice, choice })}.`;
  return `Opponent ${choice}${choice === "pass" ? "es" : "s"}.`;
}

export function resultText({ result: { winner, points, kind, ending }, phase, score }) {
  const how = {
    "borne off": kind > 1 ? ` by ${KINDS[kind - 1]}` : "",
    passed: `: ${NAMES[1 - winner].toLowerCase()} passed`,
    resigned: `: ${NAMES[1 - winner].toLowerCase()} resigned`,
  }[ending];
  const verb = winner === 0 ? "You win" : "You lose";
  const game = `${verb} ${counted(points, "point")}${how}.`;
  return phase === "match over" ? `${game}\n${verb} the match, ${score.join("–")}.` : game;
}

function task({ phase, choices, cube, dice, moves, can_undo: hasMoved }) {
  if (phase === "answer") return `Do you take the cube on ${cube.value}?`;
  if (phase === "roll") return choices.double ? `Roll, or ${choices.double}?` : "Your roll.";
  const thrown = roll(dice.slice(0, 2).map((die) => die.value));
  if (!Object.keys(moves).length) return hasMoved ? "Confirm your play, or undo." : `You cannot move with ${thrown}.`;
  if (!hasMoved) return `You have ${thrown} to play.`;
  const left = dice.filter((die) => !die.used);
  return `You have ${["a", "two", "three"][left.length - 1]} ${left[0].value}${left.length > 1 ? "s" : ""} left to play.`;
}

export function statusText(state) {
  if (state.result) return resultText(state);
  if (state.quiz?.answer) return state.quiz.answer.is_right ? "Right." : "There is better.";
  return state.reply && !state.can_undo ? `${replyText(state.reply)}\n${task(state)}` : task(state);
}

export function quizText({ answer, player, game, right, answered }, hints) {
  if (!answer) return `${player} went wrong here, in game ${game}. Find the best choice.`;
  const loss = answer.loss.toFixed(3);
  const verdict = Number(loss) === 0 ? "is best" : `loses ${loss}: best is ${hints[0].choice}`;
  return `${capital(answer.choice)} ${verdict}. In the match: ${answer.chosen}.\n` +
    `Right at the first try: ${right} of ${answered}.`;
}
