// One match at a time: its graph, and its decisions one after another.

const replay = document.getElementById("replay");
let match, steps = [], now = 0, near = 0;

async function openMatch(number) {
  match = await unpack(document.getElementById("matches").children[number].value);
  steps = match.games.flatMap((game) => game.turns.map((turn) => ({ game, turn })));
  near = Math.max(steps[0]?.game.names.indexOf(replay.dataset.near) ?? 0, 0);
  go(0);
}

function go(step) {
  if (!steps.length) return replay.replaceChildren(make("p", {}, `${match.source} has no turns.`));
  now = Math.min(Math.max(step, 0), steps.length - 1);
  const { game, turn } = steps[now], focused = document.activeElement.id;
  replay.replaceChildren(
    make("h2", {}, match.source || "The match"), ...graph(), gameChooser(game),
    decision(turn, game.names, near, controls()));
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function gameChooser(current) {
  const games = match.games.filter((game) => game.turns.length);
  const options = games.map((game) =>
    make("option", { selected: game === current }, `Game ${game.number}: ${game.ending}`));
  const change = ({ target }) => go(steps.findIndex(({ game }) => game === games[target.selectedIndex]));
  const flip = () => { near ^= 1; go(now); };
  return make("div", { class: "controls" },
    make("select", { id: "game", "aria-label": "Game", change }, ...options),
    make("span", { class: "note" }, `${current.turns.indexOf(steps[now].turn) + 1} of ${current.turns.length}`),
    make("button", { id: "flip", title: "Change sides", click: flip }, "Flip"));
}

function controls() {
  const earlier = steps.findLastIndex(({ turn }, n) => n < now && gradeOf(turn));
  const later = steps.findIndex(({ turn }, n) => n > now && gradeOf(turn));
  const button = (id, text, step) =>
    make("button", { id, disabled: !steps[step], click: () => go(step) }, text);
  return make("div", { class: "controls steps" },
    button("last-error", "« Error", earlier), button("back", "‹ Back", now - 1),
    button("next", "Next ›", now + 1), button("next-error", "Error »", later));
}

// Drawn at the width that it has, so that its text is as large on a phone.
function graph() {
  const { length, names } = steps[now].game;
  const [width, height, left, edge] = [replay.clientWidth, 170, 42, 9];
  const own = (value) => (near ? (length ? 1 : 0) - value : value);
  const isAlike = (game) => Boolean(game.length) === Boolean(length);
  const games = match.games.filter((game) => isAlike(game) && game.turns.length);
  const values = games.flatMap((game) => [game.after, ...game.turns.map((turn) => turn.value)]);
  const most = Math.ceil(values.reduce((top, value) => Math.max(top, Math.abs(value)), 1));
  const [low, high] = length ? [0, 1] : [-most, most];
  const x = (step) => left + ((step + 0.5) / steps.length) * (width - left - edge);
  const y = (value) => edge + ((high - value) / (high - low)) * (height - 2 * edge);
  const shapes = [], marks = [], line = [];
  for (const value of [low, (low + high) / 2, high]) {
    shapes.push(make("line", { x1: left, x2: width - edge, y1: y(value), y2: y(value) }));
    shapes.push(make("text", { x: left / 2, y: y(value) }, length ? `${100 * value}%` : signed(value, 0)));
  }
  steps.forEach(({ game, turn }, n) => {
    if (!isAlike(game)) return;
    if (turn === game.turns[0]) {
      shapes.push(make("line", { x1: x(n - 0.5), x2: x(n - 0.5), y1: edge, y2: height - edge }));
      line.push([x(n - 0.5), y(own(game.before))]);
    }
    line.push([x(n), y(own(turn.value))]);
    if (turn === game.turns.at(-1)) line.push([x(n + 0.5), y(own(game.after))]);
    if (gradeOf(turn)) {
      const r = (gradeOf(turn) === "blunder" ? 5 : 3.5) * (width < 3 * steps.length ? 0.75 : 1);
      const style = `${gradeOf(turn)} ${turn.side === near ? "" : "hollow"}`;
      marks.push({ n, node: make("circle", { cx: x(n), cy: y(own(turn.value)), r, class: style }) });
    }
  });
  const click = ({ clientX, currentTarget, target }) => {
    const share = (clientX - currentTarget.getBoundingClientRect().left - left) / (width - left - edge);
    go(marks.find(({ node }) => node === target)?.n ?? Math.floor(share * steps.length));
  };
  const value = own(steps[now].turn.value);
  const title = length
    ? `Match winning chance for ${names[near]}: ${(100 * value).toFixed(1)}%.`
    : `Points for ${names[near]}, with this game's equity: ${signed(value, 2)}.`;
  return [
    make("svg", { class: "graph", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title, click },
      ...shapes, make("line", { class: "now", x1: x(now), x2: x(now), y1: 0, y2: height }),
      make("polyline", { points: line.join(" ") }), ...marks.map(({ node }) => node)),
    make("p", { class: "note" }, `${title} `, make("span", { class: "error" }, "● error "),
      make("span", { class: "blunder" }, "● blunder"), `; hollow for ${names[1 - near]}.`),
  ];
}

// On a phone a wide table folds, and each figure then needs its heading beside it.
for (const table of document.querySelectorAll("table.wide")) {
  const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
}

if (replay) {
  for (const button of document.querySelectorAll("[data-opens]")) {
    button.addEventListener("click", async () => {
      await openMatch(Number(button.dataset.opens));
      replay.scrollIntoView();
    });
  }
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey && !event.metaKey && event.target.id !== "game") go(now + step);
  });
  let width = innerWidth; // a phone changes only its height as it scrolls
  addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), go(now)));
  openMatch(0);
}
