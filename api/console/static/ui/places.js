// Where the reader was on each page: its filters, its page of a list, and how far down. This outlasts a reload.
// It is kept beside the key, and goes with it, so that no search enters the browser's history.

import { hasCredential } from "../api.js";

const SAVED = "daicho.places";
const MOST_ADDRESSES = 50;

let places = JSON.parse(sessionStorage.getItem(SAVED)) ?? {};

/** An object that keeps whatever is set on it. */
export function kept(name, defaults) {
  places[name] ??= {};
  return Object.assign(places[name], { ...structuredClone(defaults), ...places[name] });
}

export function dropPlaces() {
  places = {};
  sessionStorage.removeItem(SAVED);
}

/** Notes how far down the page at this address is, and which link has the focus. */
export function leave(address) {
  const others = (places.addresses ?? []).filter((each) => each.address !== address);
  const link = document.activeElement.closest("main a")?.hash;
  places.addresses = [{ address, top: scrollY, link }, ...others].slice(0, MOST_ADDRESSES);
}

/** Goes back to where the reader left this page, or else to the item that its address names. */
export function arrive(address) {
  const left = places.addresses?.find((each) => each.address === address);
  if (!left) return document.querySelector("main .target")?.scrollIntoView({ block: "center" });
  scrollTo(0, left.top);
  [...document.querySelectorAll("main a")].find((link) => link.hash === left.link)?.focus({ preventScroll: true });
}

export function startAtTop(address) {
  places.addresses = places.addresses?.filter((each) => each.address !== address);
}

export function savePlaces() {
  if (hasCredential()) sessionStorage.setItem(SAVED, JSON.stringify(places));
}
