// A board from an XGID. Text only ever goes into text nodes.

const SVG_TAGS = new Set(["svg", "g", "rect", "circle", "polygon", "polyline", "line", "text"]);

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// Each side's checkers are in its own numbering: off, the points 1 to 24, and the bar.
function readXgid(xgid) {
  const [board, doublings, owner, turn, dice, ...numbers] = xgid.slice(5).split(":");
  const count = (letter, first) => {
    const n = letter.charCodeAt(0) - first.charCodeAt(0) + 1;
    return n >= 1 && n <= 15 ? n : 0;
  };
  const letters = [...board];
  const sides = [letters.map((c) => count(c, "A")), letters.reverse().map((c) => count(c, "a"))];
  for (const side of sides) side[0] = 15 - side.reduce((sum, n) => sum + n);
  const [first, second, rules, length, limit] = numbers.map(Number);
  return {
    sides, rules, length,
    score: [first, second],
    cube: 2 ** doublings,
    hasCube: limit > 0 && !(length && rules),
    owner: { 1: 0, "-1": 1 }[owner],
    turn: turn === "1" ? 0 : 1,
    dice: /^[1-6]{2}$/.test(dice) ? [...dice].map(Number) : [],
    offered: "DBR".indexOf(dice) + 1,
  };
}

const { colours: COLOURS, checker: CHECKER } = LAYOUT;
const label = (x, y, text, size, fill) => make("text", { x, y, fill, "font-size": size }, text);
const box = (x, y, width, height, fill) =>
  make("rect", { x: x - width / 2, y: y - height / 2, width, height, fill, rx: Math.min(height / 5, 8) });

// Side 0 has the light checkers. The side `near` sits at the bottom; the numbers are the roller's.
function diagram(state, near, play, colour) {
  const seat = (side) => side ^ near;
  const shapes = [make("rect", { width: LAYOUT.width, height: LAYOUT.height, fill: COLOURS.frame })];
  for (const field of LAYOUT.fields) shapes.push(make("rect", { ...field, fill: COLOURS.field }));
  for (const { number, corners, label: [x, y] } of LAYOUT.points) {
    shapes.push(make("polygon", { points: corners.join(" "), fill: COLOURS.points[number % 2] }));
    shapes.push(label(x, y, seat(state.turn) ? 25 - number : number, 21, COLOURS.label));
  }
  state.sides.forEach((counts, side) => shapes.push(...checkers(counts, side, seat(side))));
  shapes.push(...dice(state, seat(state.turn)), ...cube(state, seat));
  shapes.push(...arrows(play, state.sides[state.turn], seat(state.turn), colour));
  const viewBox = `0 0 ${LAYOUT.width} ${LAYOUT.height}`;
  return make("svg", { viewBox, class: "board", role: "img", "aria-label": "The board" }, ...shapes);
}

function* checkers(counts, side, seat) {
  const { face, edge, ring, ink } = COLOURS.sides[side];
  const [{ x, y, width, height, ...tray }, ...slots] = LAYOUT.slots[seat];
  yield make("rect", { x, y, width, height, fill: COLOURS.tray, rx: 4 });
  for (let k = 0; k < counts[0]; k++) {
    yield box(tray.cx, tray.cy + k * tray.dy, CHECKER.off_width, CHECKER.off_height, side ? ring : face);
  }
  for (const [index, { cx, cy, dy }] of slots.entries()) {
    const n = counts[index + 1];
    for (let k = 0; k < Math.min(n, CHECKER.stack); k++) {
      const place = { cx, cy: cy + k * dy, fill: face, "stroke-width": 2 };
      yield make("circle", { ...place, r: CHECKER.radius - 1, stroke: edge });
      yield make("circle", { ...place, r: CHECKER.radius - 7, stroke: ring });
    }
    if (n > CHECKER.stack) yield label(cx, cy + (CHECKER.stack - 1) * dy, n, 24, ink);
  }
}

function* dice(state, seat) {
  const { size, spacing, centres, pips } = LAYOUT.dice;
  const { face, ink } = COLOURS.sides[state.turn];
  const [centre, y] = centres[seat];
  for (const [k, die] of state.dice.entries()) {
    const x = centre + (k - 0.5) * spacing;
    yield box(x, y, size, size, face);
    for (const [right, down] of pips[die - 1]) {
      yield make("circle", { cx: x + (right * size) / 4, cy: y + (down * size) / 4, r: 4, fill: ink });
    }
  }
}

function* cube(state, seat) {
  if (!state.hasCube) return;
  const bar = LAYOUT.slots[0][25].cx;
  let [x, y] = [LAYOUT.slots[0][0].cx, LAYOUT.height / 2];
  if (state.offered) x = LAYOUT.dice.centres[seat(state.turn)][0];
  else if (state.owner !== undefined) [x, y] = [bar, seat(state.owner) ? 26 : LAYOUT.height - 26];
  yield box(x, y, 44, 44, "#fff");
  yield label(x, y, state.cube << state.offered, 26, "#222");
}

// `play` is in standard notation, such as "bar/22 13/7*/4(2)".
function* arrows(play, counts, seat, fill) {
  const heights = [...counts];
  const centre = (point) => {
    const { cx, cy, dy } = LAYOUT.slots[seat][point];
    return [cx, cy + dy * (point ? Math.min(heights[point], CHECKER.stack - 1) : heights[point])];
  };
  for (const word of play.split(" ").filter((each) => each.includes("/"))) {
    const [route, times = "1"] = word.split("(");
    const points = route.split("/").map((name) => (name === "bar" ? 25 : parseInt(name) || 0));
    for (let k = 0; k < parseInt(times); k++) {
      for (const [n, target] of points.slice(1).entries()) {
        heights[points[n]]--;
        const [[x, y], [tipX, tipY]] = [centre(points[n]), centre(target)];
        heights[target]++;
        const neck = Math.hypot(tipX - x, tipY - y) - 24;
        const angle = (Math.atan2(tipY - y, tipX - x) * 180) / Math.PI;
        yield make("polygon", {
          points: `0,4 ${neck},4 ${neck},13 ${neck + 22},0 ${neck},-13 ${neck},-4 0,-4`,
          transform: `translate(${x} ${y}) rotate(${angle})`,
          fill, stroke: "#0008",
        });
      }
    }
  }
}
