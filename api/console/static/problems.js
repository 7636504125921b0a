// Failures, in the reader's language. The node's own words, which are English and meant for programmers, go along.

import { t } from "./words.js";

const BY_STATUS = {
  401: t("This key does not work. It may be mistyped, expired or revoked."),
  403: t("Your key lacks the role, the grant or the domain for this."),
  404: t("It is not here. It may have been erased."),
  409: t("This has changed since it was shown. Look at it again."),
  413: t("This is too large for the node."),
  422: t("The node could not accept what was entered."),
  429: t("The node is busy. Wait a moment, and try again."),
  503: t("The node can't do this just now. If you were changing something, check whether it changed."),
};
const BY_FIELD = {
  "404 identity": t("There is no such identity."),
  "409 name": t("Another document now has its name. Forget that one first."),
  "422 attributes": t("They are nested too deeply, or hold a value that JSON can't."),
  "422 source": t("This node takes only memories that name the turn that they come from."),
};

/** `status` is 0 if the node gave no reply. `field` names the input at fault, and `detail` is what the node said. */
export class Problem extends Error {
  constructor(status, message, more = {}) {
    super(message);
    Object.assign(this, { status }, more);
  }
}

/** A refusal begins with the name of the field at fault, if there is one, and names any limit that was passed. */
export function refusal(status, detail = "", requestId = null) {
  const field = detail.match(/^(\w+)[.:]/)?.[1];
  const [, unit, limit] = detail.match(/(\w+) is over the limit of (\d+)/) ?? [];
  const sizes = {
    characters: t("It is too long. The limit is {n} characters.", { n: Number(limit) }),
    bytes: t("It is too long. The limit is {n} bytes.", { n: Number(limit) }),
  };
  const message =
    sizes[unit] ?? BY_FIELD[`${status} ${field}`] ?? BY_STATUS[status] ?? t("The node failed. Its log says why.");
  return new Problem(status, message, { field, detail, requestId });
}
