// Builds elements. A string always becomes a text node, and nothing here parses markup.

const ICONS = {
  add: "M12 5v14M5 12h14",
  alert: "M12 4 2.5 20h19zM12 10v4m0 3v.01",
  audit: "M12 4v11m-4-4 4 4 4-4M5 19h14",
  back: "m14 6-6 6 6 6",
  check: "m5 12.5 4.5 4.5L19 7.5",
  conversations: "M4 5h16v11H10l-4 4v-4H4z",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  documents: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6m-6 4h6",
  edit: "M4 20h4L19.5 8.5l-4-4L4 16zM13 7l4 4",
  erase: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5m4-5v5",
  forget: "M3 5h18v4H3zM5 9v10h14V9M10 13h4",
  health: "M3 12h4l3-7 4 14 3-7h4",
  helped: "M7 11v9H4v-9zm0 0 4-7q3 0 2.5 3l-.5 3h7l-2 10H7",
  info: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17zM12 11v5m0-8v.01",
  keyboard: "M3 6h18v12H3zM7 10v.01M12 10v.01M17 10v.01M8 14h8",
  memories: "M5 4h14v16H5zM9 4v16M12 9h4m-4 4h4",
  next: "m10 6 6 6-6 6",
  operations: "M4 4h16v7H4zm0 9h16v7H4zM8 7.5v.01M8 16.5v.01",
  out: "M10 4H5v16h5m5-12 4 4-4 4m4-4H9",
  pin: "M9 4h6l-1 6 4 4H6l4-4zM12 14v7",
  playground: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4.5v5M9 14.5v5",
  profile: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20a7 5 0 0 1 14 0",
  refresh: "M20 5v5h-5m5 0a8.2 8.2 0 1 0-1 6",
  restore: "m8 5-4 4 4 4M4 9h10a5 5 0 0 1 0 10h-3",
  review: "M3 13l3-8h12l3 8v6H3zm0 0h5l1.5 3h5l1.5-3h5",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm5 12 4.5 4.5",
  switch: "m8 9 4-4 4 4m-8 6 4 4 4-4",
  wrong: "M7 13V4H4v9zm0 0 4 7q3 0 2.5-3l-.5-3h7L18 4H7",
};

/** `properties` holds attributes, listeners such as `onclick`, and `style` as an object. */
export function h(tag, properties, ...children) {
  return built(document.createElement(tag), properties, children);
}

export function svg(tag, properties, ...children) {
  return built(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/** Replaces an element's children. Arrays are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function built(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}
