// Questions to the reader, and news of what an action did.

import { Problem } from "../problems.js";
import { t } from "../words.js";
import { fill, h, icon } from "./dom.js";
import { check, form, pointOut } from "./forms.js";
import { actionEnded } from "./repeats.js";
import { button, nodeSays, notice, row } from "./widgets.js";

const TOAST_MS = 10_000;

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/** `sentences` is one, or a list with gaps. The news stays while the pointer or the focus is on it. */
export function toast(sentences, { undo, bad = false } = {}) {
  const said = [sentences].flat().filter(Boolean);
  const text = h(
    "div",
    null,
    said.map((each) => h("div", null, each)),
  );
  const undoing = undo && button(t("Undo"), acting(undo), { key: "u" });
  const shown = h("div", { class: "toast", role: bad ? "alert" : null }, icon(bad ? "alert" : "check"), text, undoing);
  const fade = () => (shown.matches(":hover, :focus-within") ? setTimeout(fade, TOAST_MS) : shown.remove());
  fill(toasts, shown);
  setTimeout(fade, TOAST_MS);
}

/** Wraps an action, so that a second click while it runs does nothing, and its failure is shown. */
export function acting(action, report = (problem) => toast([problem.message, nodeSays(problem)], { bad: true })) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    const control = event?.submitter ?? event?.currentTarget;
    control?.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      report(error);
    } finally {
      busy = false;
      control?.removeAttribute("aria-busy");
      actionEnded();
    }
  };
}

/**
 * A modal form. It closes when `submit` gives nothing; what `submit` gives or throws is shown, and the input stays.
 * With no `submit` it only informs. While `unsaved()` holds, only Cancel closes it without asking.
 */
export function dialog(title, content, { verb, submit, tone = "primary", unsaved = () => false } = {}) {
  const verdict = h("div", { class: "verdict" });
  const show = (news) => fill(verdict, news).scrollIntoView({ block: "nearest" });
  const onsubmit = acting(
    async () => {
      check(fields);
      const objection = await submit();
      if (objection) show(objection);
      else box.close();
    },
    (problem) => show(pointOut(fields, problem)),
  );

  function oncancel(event) {
    if (!unsaved()) return;
    event.preventDefault();
    const stay = button(t("Keep editing"), () => {
      fill(verdict);
      fields.elements[0].focus();
    });
    const discard = button(t("Discard"), () => box.close(), { tone: "risky" });
    show(notice("warn", h("b", null, t("Discard what you typed?")), row(stay, discard)));
    stay.focus();
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") oncancel(event); // a browser lets `cancel` be refused only once
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) fields.requestSubmit();
  }

  const leave = button(submit ? t("Cancel") : t("Close"), () => box.close(), { autofocus: tone === "danger" });
  const footer = h("footer", null, leave, submit && button(verb, null, { type: "submit", tone }));
  const fields = form({ onsubmit }, h("h2", null, title), h("div", null, content, verdict), footer);
  const box = h("dialog", { "aria-label": title, oncancel, onkeydown, onclose: () => box.remove() }, fields);
  document.body.append(Object.assign(box, { unsaved }));
  box.showModal();
}

export function hasUnsavedInput() {
  return Boolean(document.querySelector("dialog[open]")?.unsaved());
}
