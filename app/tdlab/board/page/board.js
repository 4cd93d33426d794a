// Draws the board from the server's layout. Side 0 is the user, and side 1 the opponent.

import { svg } from "./dom.js";

export const OFF = 0;
export const BAR = 25;
const CHECKERS = 15;
const CUBE = 38;

const box = ({ x, y, width, height }, attributes) => svg("rect", { x, y, width, height, ...attributes });

export class Board {
  constructor(root, layout) {
    this.root = root;
    this.layout = layout;
    this.layers = { checkers: svg("g"), dice: svg("g"), arrows: svg("g"), markers: svg("g") };
    this.slots = layout.slots[0].map((slot, point) =>
      box(slot, { class: "slot", "data-point": point, role: "button" }));
    const [x, y] = layout.dice.centres[0];
    const [width, height] = [4 * layout.dice.spacing, layout.dice.size];
    this.diceArea = box({ x: x - width / 2, y: y - height / 2, width, height }, { class: "dice-area", "data-once": "" });
    this.cube = svg("g", { id: "cube", role: "img", "data-once": "" },
      box({ x: -CUBE / 2, y: -CUBE / 2, width: CUBE, height: CUBE }, { rx: 6 }), svg("text"));
    root.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
    // The slots run the way the checkers do, so that Tab goes from a checker to its targets.
    root.append(...this.#furniture(), ...Object.values(this.layers), ...this.slots.toReversed(), this.diceArea, this.cube);
    // Checkers keep their elements, so that they glide from one point to the next.
    this.stacks = [0, 1].map((side) => {
      const stacks = layout.slots[side].map(() => []);
      stacks[OFF] = Array.from({ length: CHECKERS }, () => this.#checker(side));
      return stacks;
    });
  }

  *#furniture() {
    const { width, height, fields, slots, points, colours } = this.layout;
    yield box({ x: 0, y: 0, width, height }, { fill: colours.frame });
    for (const field of fields) yield box(field, { fill: colours.field });
    for (const side of slots) yield box(side[OFF], { fill: colours.tray, rx: 4 });
    for (const { number, corners, label: [x, y] } of points) {
      yield svg("polygon", { points: corners.join(" "), fill: colours.points[number % 2] });
      yield svg("text", { x, y, fill: colours.label, "font-size": 15, "aria-hidden": true }, number);
    }
  }

  #checker(side) {
    const { radius, off_width: width, off_height: height } = this.layout.checker;
    const { edge, face, ring, ink } = this.layout.colours.sides[side];
    const checker = svg("g", { class: "checker", "data-side": side },
      svg("g", { class: "face-on" },
        svg("circle", { r: radius, cx: 1, cy: 2, fill: "#0005" }),
        svg("circle", { r: radius - 0.75, fill: face, stroke: edge, "stroke-width": 1.5 }),
        svg("circle", { r: radius - 7, fill: "none", stroke: ring, "stroke-width": 2 }),
        svg("circle", { r: radius - 1, class: "halo" }),
        svg("text", { fill: ink, "font-size": 20 })),
      box({ x: -width / 2, y: -height / 2, width, height },
        { class: "edge-on", rx: 4, fill: face, stroke: ring, "stroke-width": 1.5 }));
    this.layers.checkers.append(checker);
    return checker;
  }

  /** The centre of a point's checker number k, counted from 0. */
  centre(side, point, k) {
    const { cx, cy, dy } = this.layout.slots[side][point];
    return [cx, cy + dy * (point === OFF ? k : Math.min(k, this.layout.checker.stack - 1))];
  }

  top(point) {
    return this.stacks[0][point].at(-1);
  }

  raise(checker) {
    if (checker === this.layers.checkers.lastChild) return;
    this.layers.checkers.append(checker);
    checker.getBoundingClientRect(); // settle the style, or the glide would be skipped
  }

  place(checker, [x, y]) {
    checker.style.transform = `translate(${x}px, ${y}px)`;
  }

  /** `counts` is each side's checkers: off, on its points 1 to 24, and on the bar. */
  showCheckers(counts) {
    this.stacks.forEach((stacks, side) => {
      const moving = stacks.flatMap((stack, point) => stack.splice(counts[side][point]));
      stacks.forEach((stack, point) => {
        while (stack.length < counts[side][point]) {
          stack.push(moving.shift());
          this.raise(stack.at(-1));
        }
        stack.forEach((checker, k) => {
          const showsCount = k === stack.length - 1 && k >= this.layout.checker.stack;
          checker.querySelector("text").textContent = showsCount ? stack.length : "";
          checker.setAttribute("class", point === OFF ? "checker off" : "checker");
          checker.dataset.at = point;
          this.place(checker, this.centre(side, point, k));
        });
      });
    });
    this.root.getBoundingClientRect(); // the first position appears with no glide
    this.root.classList.add("set-up");
  }

  /** For each side, a list of {value, used}. */
  showDice(sides) {
    const { size, spacing, centres, pips } = this.layout.dice;
    this.layers.dice.replaceChildren(...sides.flatMap((dice, side) => dice.map(({ value, used }, k) => {
      const { face, ring, ink } = this.layout.colours.sides[side];
      const x = centres[side][0] + (k - (dice.length - 1) / 2) * spacing;
      const transform = `translate(${x} ${centres[side][1]})`;
      return svg("g", { class: used ? "die used" : "die", "data-side": side, transform },
        box({ x: -size / 2, y: -size / 2, width: size, height: size },
          { rx: 8, fill: face, stroke: ring, "stroke-width": 1.5 }),
        ...pips[value - 1].map(([right, down]) =>
          svg("circle", { cx: (right * size) / 4, cy: (down * size) / 4, r: 4, fill: ink })));
    })));
  }

  /** On the bar, at its owner's end; or, while it is offered, where the other side's dice go. */
  showCube(cube, mayDouble) {
    this.cube.style.display = cube ? "" : "none";
    if (!cube) return;
    const { value, owner, offered_to: offeredTo } = cube;
    const { slots, dice, height } = this.layout;
    const onBar = [slots[0][BAR].cx, [height - CUBE + 8, CUBE - 8][owner] ?? height / 2];
    const whose = offeredTo === null ? ["yours", "the opponent's"][owner] ?? "centred" : "offered";
    this.place(this.cube, dice.centres[offeredTo] ?? onBar);
    this.cube.setAttribute("aria-label", `Cube on ${value}, ${whose}`);
    this.cube.classList.toggle("ready", mayDouble);
    this.cube.lastChild.textContent = value;
    this.cube.lastChild.setAttribute("font-size", value < 100 ? 22 : 13);
  }

  /** An arrow for each step that a side takes from the given counts. */
  showArrows(side, counts = [], steps = []) {
    const heights = [...counts];
    this.layers.arrows.replaceChildren(...steps.map(([source, target]) => {
      const [x1, y1] = this.centre(side, source, --heights[source]);
      const [x2, y2] = this.centre(side, target, heights[target]++);
      const tip = Math.hypot(x2 - x1, y2 - y1) - 8;
      const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
      return svg("path", {
        class: "arrow",
        d: `M4 0H${tip}m-11 -8l11 8l-11 8`,
        transform: `translate(${x1} ${y1}) rotate(${degrees})`,
      });
    }));
  }

  /** `moves` gives the targets of each source. Those of the selected source are marked. */
  showChoices(moves, selected) {
    const targets = moves[selected] ?? [];
    this.slots.forEach((slot, point) => {
      const [isSource, isTarget] = [point in moves, targets.includes(point)];
      const name = { [OFF]: "Bear off", [BAR]: "Bar" }[point] ?? `Point ${point}`;
      slot.setAttribute("aria-label", `${isTarget ? "Move to: " : ""}${name}, ${this.stacks[0][point].length} of yours`);
      slot.setAttribute("tabindex", (selected === null ? isSource : isTarget || point === selected) ? 0 : -1);
      slot.classList.toggle("source", isSource);
      slot.classList.toggle("target", isTarget);
      this.top(point)?.classList.toggle("movable", isSource && (selected === null || point === selected));
      this.top(point)?.classList.toggle("selected", point === selected);
    });
    this.layers.markers.replaceChildren(...targets.map((point) => {
      if (point === OFF) return box(this.layout.slots[0][OFF], { class: "marker", rx: 4 });
      const [cx, cy] = this.centre(0, point, this.stacks[0][point].length);
      const hits = this.stacks[1][BAR - point].length > 0;
      return svg("circle", { class: hits ? "marker hit" : "marker", cx, cy, r: this.layout.checker.radius - 2 });
    }));
  }

  /** Where a pointer event is in the layout's units, and the user's point there, if any. */
  locate(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY)
      .matrixTransform(this.root.getScreenCTM().inverse());
    const point = this.layout.slots[0].findIndex((slot) =>
      x >= slot.x && x < slot.x + slot.width && y >= slot.y - 24 && y < slot.y + slot.height + 24);
    return { at: [x, y], point: point < 0 ? null : point };
  }
}
