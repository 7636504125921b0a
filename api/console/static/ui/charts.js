// A chart of one figure by day. The pointer or the arrow keys pick a day, whose value is then read out.

import { compact, number, utcDay } from "../words.js";
import { h, svg } from "./dom.js";
import { panel } from "./widgets.js";

/** `figure` names a field of each day, where null means that there is none. The drawing is 100 by 100, stretched. */
export function chart(title, days, figure, { bars = false, format = number, tick = compact, least = 2 } = {}) {
  const values = days.map((day) => day[figure]);
  const top = ceiling(Math.max(least, ...values));
  const x = (index) => (100 * (index + 0.5)) / days.length;
  const y = (value) => 100 - (100 * value) / top;
  const readout = h("span", { class: "quiet" });
  const marker = h("i", { class: "marker" });
  let picked;

  function pick(index) {
    picked = Math.max(0, Math.min(days.length - 1, index));
    plot.ariaValueNow = picked;
    readout.textContent = plot.ariaValueText = `${utcDay(days[picked].day)}: ${format(values[picked])}`;
    marker.style.left = `${x(picked)}%`;
  }

  const onkeydown = (event) => {
    const to = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: days.length }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    pick(to);
  };
  const onpointermove = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    pick(Math.floor((days.length * (event.clientX - left)) / width));
  };
  const points = values.flatMap((value, index) => (value === null ? [] : [[x(index), y(value)]]));
  const drawing = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
    bars ? columns(points, 70 / days.length) : line(points),
  );
  const reading = {
    role: "slider",
    tabindex: 0,
    "aria-label": title,
    "aria-valuemin": 0,
    "aria-valuemax": days.length - 1,
  };
  const plot = h(
    "div",
    { class: "plot", ...reading, onkeydown, onpointermove, onpointerleave: () => pick(days.length) },
    drawing,
    marker,
  );
  const axis = (name, labels) =>
    h(
      "div",
      { class: name, "aria-hidden": "true" },
      labels.map((label) => h("span", null, label)),
    );
  const dates = [days[0], days[days.length >> 1], days.at(-1)].map(({ day }) => utcDay(day));
  pick(days.length);
  return panel(
    title,
    readout,
    h("div", { class: "chart" }, axis("y", [top, top / 2, 0].map(tick)), plot, axis("x", dates)),
  );
}

function line(points) {
  if (!points.length) return null;
  const path = `M${points.join("L")}`;
  return [
    svg("path", { class: "area", d: `${path}V100H${points[0][0]}Z` }),
    svg("path", { class: "line", d: path }),
    svg("path", { class: "line end", d: `M${points.at(-1)}h0` }),
  ];
}

function columns(points, width) {
  return svg("path", {
    class: "column",
    d: points.map(([x, y]) => `M${x - width / 2} 100V${y}h${width}V100Z`).join(""),
  });
}

/** A round number at or above `value`, whose half is round too. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].map((step) => step * unit).find((round) => round >= value);
}
