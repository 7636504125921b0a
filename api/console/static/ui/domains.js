// The choice of a domain.

import { get } from "../api.js";
import { number, t } from "../words.js";
import { fill } from "./dom.js";
import { select } from "./widgets.js";

/** The domains as last listed, for suggestions. */
export let knownDomains = [];

/** It works at once, with the choice already made, and offers the other domains when the node has listed them. */
export function domainSelect(chosen, onchange, onlisted) {
  const drawn = (domains, value) => {
    const options = new Map([["*", t("All domains")]]);
    for (const { name, memories } of domains) options.set(name, `${name} (${number(memories)})`);
    if (!options.has(value)) options.set(value, value);
    return select(t("Domain"), [...options], value, onchange);
  };
  const control = drawn(knownDomains, chosen);
  get("domains").then(
    ({ domains }) => {
      const value = control.value;
      knownDomains = domains;
      fill(control, [...drawn(domains, value).options]).value = value;
      onlisted(domains);
    },
    () => {}, // the page's own request fails too, and says why
  );
  return control;
}
