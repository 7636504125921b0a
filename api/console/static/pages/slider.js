// The playground's choice of a time.

import { date, dateTime, localInput, t } from "../words.js";
import { h } from "../ui/dom.js";
import { timeInput } from "../ui/forms.js";
import { field, quiet } from "../ui/widgets.js";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const DAYS = 90;

/**
 * The slider stops at each of the last hours and days, and wherever something was said or became true. So empty years
 * take no room. Its end is now, where it names no time at all. `onchange(time, settled)` is called during a drag too.
 */
export function timeSlider(chosen, onchange) {
  let stops = [];
  const caption = h("output", { "aria-hidden": "true" });
  const start = quiet();
  const slid = ({ type }) => {
    chosen = slider.value < stops.length ? new Date(stops[slider.value]).toISOString() : null;
    exact.value = localInput(chosen);
    label();
    onchange(chosen, type === "change");
  };
  const typed = () => {
    if (!exact.validity.valid) return;
    chosen = exact.value ? new Date(exact.value).toISOString() : null;
    place();
    onchange(chosen, true);
  };
  const slider = h("input", { type: "range", "aria-label": t("As of"), oninput: slid, onchange: slid });
  const exact = timeInput({ name: "as_of", value: localInput(chosen), onchange: typed });

  function label() {
    slider.style.setProperty("--share", slider.value / stops.length);
    exact.classList.toggle("quiet", !chosen);
    caption.textContent = slider.ariaValueText = chosen ? dateTime(chosen) : t("Now");
  }

  function place() {
    slider.max = stops.length;
    slider.value = chosen ? stops.findLastIndex((stop) => stop <= Date.parse(chosen)) : stops.length;
    start.textContent = date(stops[0]);
    label();
  }

  /** A browser's times end at milliseconds, so each stop is just after its moment. */
  function stopAt(moments) {
    const now = Date.now();
    const past = moments.map((moment) => Date.parse(moment) + 1).filter((time) => time < now);
    const earliest = Math.min(now - DAY_MS, ...past);
    const back = (length, unit) => Array.from({ length }, (_, index) => now - (index + 1) * unit);
    const times = new Set([...past, ...back(24, HOUR_MS), ...back(DAYS, DAY_MS)]);
    stops = [...times].filter((time) => time >= earliest).sort((a, b) => a - b);
    place();
  }

  stopAt([]);
  const track = h("div", { class: "slider" }, h("span", null, t("As of"), caption), h("div", null, start, slider));
  return { controls: h("div", { class: "toolbar time" }, track, field(t("Exact time"), exact)), stopAt };
}
