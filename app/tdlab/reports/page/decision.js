// One decision: its board, its candidates, and its XGID.

const PLAYED = "#ffb020", OTHER = "#55c2ff";
const lossOf = (turn) => turn.rows[turn.played][1];
const gradeOf = (turn) => (lossOf(turn) >= BLUNDER ? "blunder" : lossOf(turn) >= ERROR ? "error" : "");
const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

function signed(value, digits) {
  const size = Math.abs(value).toFixed(digits);
  return (Number(size) === 0 ? "" : value < 0 ? "−" : "+") + size;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function question(state) {
  if (state.dice.length) return `${state.dice.join("-")} to play`;
  return state.offered ? `offered the cube at ${state.cube << state.offered}` : "double or roll?";
}

function setting(state) {
  if (state.length) return `${state.length}-point match${state.rules ? ", the Crawford game" : ""}`;
  return `Money game${state.rules & 1 ? ", Jacoby rule" : ""}${state.hasCube ? "" : ", no cube"}`;
}

function nameplate(state, names, side) {
  const pips = state.sides[side].reduce((sum, n, point) => sum + n * point, 0);
  const score = state.length || state.hasCube ? `${counted(state.score[side], "point")} · ` : "";
  return make("div", { class: "plate" },
    make("b", { class: `side-${side}` }, names[side]), make("span", {}, score + counted(pips, "pip")));
}

function candidates(turn, show) {
  const width = turn.rows[0].length;
  const head = ["Choice", "Loss", "Equity", "Ply", "Win", "Gam.", "Lose g."].slice(0, width);
  const rows = turn.rows.map(([choice, loss, equity, ply, ...chances], n) => {
    const isPlayed = n === turn.played;
    const cells = [loss ? loss.toFixed(3) : "–", signed(equity, 3), ply, ...chances.map((p) => p.toFixed(1))];
    const name = make("button", { class: "link" }, choice, isPlayed ? make("i", {}, " chosen") : "");
    return make("tr", { class: isPlayed ? `played ${gradeOf(turn)}` : "", click: () => show(n) },
      make("th", {}, name), ...cells.slice(0, width - 1).map((cell) => make("td", {}, cell)));
  });
  return make("table", { class: "candidates" },
    make("thead", {}, make("tr", {}, ...head.map((name) => make("th", {}, name)))),
    make("tbody", {}, ...rows));
}

function facts(turn, state, names) {
  if (turn.cube) {
    const [noDouble, take, pass] = turn.cube.map((equity) => signed(equity, 3));
    return `Right is: ${turn.action}. For ${names[state.turn]}: no double ${noDouble}, ` +
      `double and take ${take}, double and pass ${pass}; ${turn.win.toFixed(1)}% wins.`;
  }
  if (turn.luck === undefined) return "";
  const luck = state.length ? `${signed(100 * turn.luck, 1)}%` : `${signed(turn.luck, 3)} points`;
  return `Luck of the roll: ${luck}.`;
}

function copier(xgid) {
  const code = make("code", {}, xgid);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code); // so that it can be copied by hand if this is refused
    await navigator.clipboard.writeText(xgid);
    target.textContent = "Copied";
  };
  return make("div", { class: "xgid" }, code, make("button", { click: copy }, "Copy XGID"));
}

// `controls` go under the board, where they stay put from one turn to the next.
function decision(turn, names, near, ...controls) {
  const state = readXgid(turn.xgid), frame = make("div");
  const table = candidates(turn, show);
  function show(n) {
    frame.replaceChildren(diagram(state, near, turn.rows[n][0], n === turn.played ? PLAYED : OTHER));
    [...table.tBodies[0].rows].forEach((row, k) => row.classList.toggle("shown", k === n));
  }
  show(turn.played);
  const grade = gradeOf(turn);
  return make("div", { class: "decision" },
    make("div", {}, nameplate(state, names, 1 - near), frame, nameplate(state, names, near), ...controls),
    make("div", {},
      make("p", { class: "question" }, make("b", {}, `${names[turn.side]}: ${question(state)} `),
        grade && make("span", { class: `badge ${grade}` }, grade), make("small", {}, setting(state))),
      table, make("p", { class: "note" }, facts(turn, state, names)), copier(turn.xgid)));
}

// A long report has hundreds of these, so each is drawn as it comes near the window.
const nearing = new IntersectionObserver(async (entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(target);
    const { turn, names } = await unpack(target.dataset.mistake);
    target.querySelector(".decision").replaceWith(decision(turn, names, turn.side));
  }
}, { rootMargin: "20000px" });
document.querySelectorAll("[data-mistake]").forEach((card) => nearing.observe(card));
