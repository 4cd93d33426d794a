// Turns clicks, drags and keys on the board into moves.

import { OFF } from "./board.js";

const SLIP = 12; // pixels of the screen: a press that moves less is a tap

export class Hand {
  #moves = {};
  #isPlaying = false;
  #selected = null;
  #press = null;

  /** `move(source, target)` is called for forbidden moves too, so that the server can say why. */
  constructor(board, move) {
    this.board = board;
    this.move = move;
    const { root } = board;
    root.addEventListener("pointerdown", (event) => this.#down(event));
    root.addEventListener("pointermove", (event) => this.#drag(event));
    root.addEventListener("pointerup", (event) => this.#up(event));
    root.addEventListener("pointercancel", () => this.#putBack());
    root.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#select(null);
      if (event.key === "Enter" && event.target.dataset.point) this.#tap(Number(event.target.dataset.point));
    });
  }

  /** `moves` gives the targets of each source, and is null unless there are dice to play. */
  offer(moves) {
    this.#putBack();
    this.#isPlaying = moves !== null;
    this.#moves = moves ?? {};
    this.#select(null);
  }

  #select(point) {
    this.#selected = point in this.#moves ? point : null;
    this.board.showChoices(this.#moves, this.#selected);
  }

  /** A second tap on a checker plays its first target, which is that of the larger die. */
  #tap(point) {
    const targets = this.#moves[this.#selected] ?? [];
    if (targets.includes(point)) this.move(this.#selected, point);
    else if (point === this.#selected && targets.length) this.move(point, targets[0]);
    else if (point in this.#moves || point === null || !this.#isPlaying) this.#select(point);
    else if (this.#selected !== null) this.move(this.#selected, point);
    else if (point !== OFF && this.board.top(point)) this.move(point, null);
  }

  #down(event) {
    if (!event.isPrimary || event.button !== 0 || event.target.closest(".ready")) return;
    const { point } = this.board.locate(event);
    this.#press = { point, x: event.clientX, y: event.clientY, selected: this.#selected, checker: null };
    this.board.root.setPointerCapture(event.pointerId);
  }

  #drag(event) {
    const press = this.#press;
    if (!press || !event.isPrimary || !(press.point in this.#moves)) return;
    const { at } = this.board.locate(event);
    if (!press.checker) {
      if (Math.hypot(event.clientX - press.x, event.clientY - press.y) < SLIP) return;
      this.#select(press.point);
      press.checker = this.board.top(press.point);
      press.home = press.checker.style.transform;
      this.board.raise(press.checker);
      press.checker.classList.add("dragged");
    }
    this.board.place(press.checker, at);
  }

  #up(event) {
    const press = this.#press;
    if (!press || !event.isPrimary) return;
    const { point } = this.board.locate(event);
    if (press.checker && this.#moves[press.point].includes(point)) {
      this.#press = null; // the checker stays where it was dropped until the server answers
      this.move(press.point, point);
      return;
    }
    this.#putBack();
    if (!press.checker) this.#tap(press.point);
    else if (point !== press.point && point !== null) this.move(press.point, point);
    // A longer slip that stays on a target of the checker in hand is still that move.
    else if (this.#moves[press.selected]?.includes(point)) this.move(press.selected, point);
  }

  #putBack() {
    const { checker, home } = this.#press ?? {};
    this.#press = null;
    if (!checker) return;
    checker.classList.remove("dragged");
    checker.style.transform = home;
  }
}
