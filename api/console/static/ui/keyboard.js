// Shortcuts. A key works whichever control on the page declares it in `aria-keyshortcuts`.

import { t } from "../words.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { facts } from "./widgets.js";

const TYPING = "textarea, select, input:not([type=radio], [type=checkbox], [type=range])";

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches(TYPING)) {
    if (event.key !== "Escape") return;
    document.querySelector("main")?.focus({ preventScroll: true });
  } else if (event.key === "j" || event.key === "k") {
    step(event.key === "j" ? 1 : -1);
  } else {
    const controls = [...document.querySelectorAll("[aria-keyshortcuts]:not(:disabled)")];
    const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === event.key);
    if (!control || event.repeat) return;
    if (control.matches("input")) control.select();
    else control.click();
  }
  event.preventDefault();
}

export function showShortcuts() {
  const shortcuts = [
    ["1–9", t("Go to a page")],
    ["/", t("Search")],
    ["Esc", t("Leave a field or a dialog")],
    ["j k", t("Next or previous item")],
    ["[ ]", t("Previous or next page")],
    ["n", t("Add a memory")],
    ["e p f", t("Edit, pin or forget the open memory")],
    ["u", t("Undo")],
    ["Ctrl Enter", t("Save")],
  ];
  const pairs = shortcuts.map(([keys, meaning]) => [keys.split(" ").map((key) => h("kbd", null, key)), meaning]);
  dialog(t("Keyboard shortcuts"), facts(...pairs));
}

function step(by) {
  const items = [...document.querySelectorAll("main :is(td.main a, summary.step, li.step)")];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[Math.max(0, Math.min(items.length - 1, at + by))]?.focus();
}
