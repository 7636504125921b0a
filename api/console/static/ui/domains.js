// The choice of a domain.

import { get } from "../api.js";
import { number, t } from "../words.js";
import { fill } from "./dom.js";
import { select } from "./widgets.js";

const UNSEEN = /^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu;

/** The domains as last listed, for suggestions. */
export let knownDomains = [];

/**
 * It works at once, with the choice already made, and offers the other domains when the node has listed them.
 * `counted` names the figure to show beside each.
 */
export function domainSelect(chosen, onchange, { counted, onlisted } = {}) {
  const drawn = (domains, value) => {
    const options = new Map([["*", t("All domains")]]);
    for (const domain of domains) {
      const label = domain.name === trimmed(domain.name) ? domain.name : JSON.stringify(domain.name);
      options.set(domain.name, counted ? `${label} (${number(domain[counted])})` : label);
    }
    if (!options.has(value)) options.set(value, value);
    return select(t("Domain"), [...options], value, onchange);
  };
  const control = drawn(knownDomains, chosen);
  get("domains").then(
    ({ domains }) => {
      const value = control.value;
      knownDomains = domains;
      fill(control, [...drawn(domains, value).options]).value = value;
      onlisted?.(domains);
    },
    () => {}, // the page's own request fails too, and says why
  );
  return control;
}

/** The domain that someone means by typing this. Spaces, case and width make no new one beside one that exists. */
export function domainMeant(typed) {
  const looks = (name) => trimmed(name).normalize("NFKC").replace(/\s+/g, " ").toLowerCase();
  const alike = knownDomains.map(({ name }) => name).filter((name) => looks(name) === looks(typed));
  return [typed, trimmed(typed)].find((name) => alike.includes(name)) ?? alike[0] ?? trimmed(typed);
}

function trimmed(name) {
  return name.replace(UNSEEN, "");
}
