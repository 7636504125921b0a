// Makes a double click one click. After the first, another row, button or dialog may have moved under the pointer.

const PAUSE_MS = 700;
const SAME_SPOT_PX = 24;

const NONE = { x: NaN, y: NaN, name: null };

/** The last press of a button or a link. */
let last = { ...NONE };

/** The last dialog to be submitted, unless something has been typed since. */
let sent = {};

/** Typing, or leaving a dialog, shows that the next press is meant. */
export function ignoreRepeats() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("submit", onSubmit, { capture: true });
  addEventListener("input", () => {
    last = { ...NONE };
    sent = {};
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") last = { ...NONE };
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  });
}

/** Starts the pause again. What an action moves, it moves when the node has answered, however late that is. */
export function actionEnded() {
  last.at = sent.at = performance.now();
}

function onClick(event) {
  const control = event.target.closest("a, button");
  const [x, y] = event.detail > 0 ? [event.clientX, event.clientY] : [NaN, NaN]; // a key's press has no place
  // A dialog is opened on purpose and shows what it will do, so a key may confirm it at once.
  const name = control?.closest("dialog") ? null : control?.dataset.name;
  const again = event.detail > 0 ? Math.hypot(x - last.x, y - last.y) < SAME_SPOT_PX : name && name === last.name;
  const harmless = control?.matches("[data-repeats]") && name === last.name;
  if (again && !harmless && (event.detail > 1 || isRecent(last))) ignore(event);
  else last = control ? { x, y, name, at: performance.now() } : { ...NONE };
}

/** A dialog that stays open has an objection to show, which a second Enter, or one held down, would overrule unread. */
function onSubmit(event) {
  const dialog = event.target.closest("dialog");
  if (dialog && dialog === sent.dialog && isRecent(sent)) ignore(event);
  else sent.dialog = dialog;
  sent.at = performance.now();
}

function isRecent({ at }) {
  return performance.now() - at < PAUSE_MS;
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}
