// Turns clicks, drags and keys on the board into moves.

const DRAG_DISTANCE = 14;

export class Hand {
  #moves = {};
  #selected = null;
  #press = null;

  /** `move(source, target)` is called for moves that the server has offered, and no others. */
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
      if (event.key === "Enter") this.#tap(Number(event.target.dataset.point));
    });
  }

  offer(moves) {
    this.#putBack();
    this.#moves = moves;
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
    else this.#select(point);
  }

  #down(event) {
    if (!event.isPrimary || event.button !== 0 || event.target === this.board.diceArea) return;
    this.#press = { ...this.board.locate(event), checker: null };
    this.board.root.setPointerCapture(event.pointerId);
  }

  #drag(event) {
    const press = this.#press;
    if (!press || !event.isPrimary || !(press.point in this.#moves)) return;
    const { at } = this.board.locate(event);
    if (!press.checker) {
      if (Math.hypot(at[0] - press.at[0], at[1] - press.at[1]) < DRAG_DISTANCE) return;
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
  }

  #putBack() {
    const { checker, home } = this.#press ?? {};
    this.#press = null;
    if (!checker) return;
    checker.classList.remove("dragged");
    checker.style.transform = home;
  }
}
