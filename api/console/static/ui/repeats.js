// Makes a double click one click. After the first, another row, button or dialog may have moved under the pointer.

const PAUSE_MS = 700;
const SAME_SPOT_PX = 24;

const NONE = { x: NaN, y: NaN, name: null };

/** The last press of a button or a link. */
let last = { ...NONE };

/** Typing, or leaving a dialog, shows that the next press is meant. */
export function ignoreRepeats() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("input", () => (last = { ...NONE }));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") last = { ...NONE };
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  });
}

/** Starts the pause again. What an action moves, it moves when the node has answered, however late that is. */
export function actionEnded() {
  last.at = performance.now();
}

function onClick(event) {
  const control = event.target.closest("a, button:not([data-repeats])");
  const [x, y] = event.detail > 0 ? [event.clientX, event.clientY] : [NaN, NaN]; // a key's press has no place
  // A dialog is opened on purpose and shows what it will do, so a key may confirm it at once.
  const name = control?.closest("dialog") ? null : control?.dataset.name;
  const again = event.detail > 0 ? Math.hypot(x - last.x, y - last.y) < SAME_SPOT_PX : name && name === last.name;
  if (again && (event.detail > 1 || performance.now() - last.at < PAUSE_MS)) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    last = control ? { x, y, name, at: performance.now() } : { ...NONE };
  }
}
