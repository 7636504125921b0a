// Checks a form in the console's language. The browser's own check speaks the browser's, and is mute on a folded field.

import { Problem } from "../problems.js";
import { t } from "../words.js";
import { h } from "./dom.js";
import { trouble } from "./widgets.js";

const BLANK = /^[\s\p{Cf}]*$/u;

export function form(properties, ...children) {
  const oninput = ({ target }) => target.removeAttribute("aria-invalid");
  return h("form", { novalidate: true, oninput, ...properties }, children);
}

/** Throws a problem that names the first field at fault. */
export function check(element) {
  for (const control of element.elements) {
    const message = control.willValidate && objection(control);
    if (message) throw new Problem(422, message, { field: control.name });
  }
}

/** A notice of the problem. If it is about one of the form's fields, that field is unfolded and gets the focus. */
export function pointOut(element, problem) {
  const control = problem.field && element.elements.namedItem(problem.field);
  if (!control) return trouble(problem);
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-invalid", "true");
  control.focus();
  return trouble(problem, control.ariaLabel ?? control.labels[0].firstChild.textContent);
}

function objection({ validity, required, value, type, min, max }) {
  if (type === "number" && !validity.valid) {
    return t("Enter a whole number from {min} to {max}.", { min: Number(min), max: Number(max) });
  }
  if (validity.badInput) return t("It is incomplete, or no such date. Fill in every part, or clear them all.");
  if (required && BLANK.test(value)) return t("Fill this in.");
  return !validity.valid && t("It is out of range. Check the year.");
}

/** An input for a time, or with "date" for a day, within the years that the node takes. */
export function timeInput(properties, type = "datetime-local") {
  const hour = type === "date" ? "" : "T00:00";
  return h("input", { type, min: `0003-01-01${hour}`, max: `9998-12-30${hour}`, ...properties });
}
