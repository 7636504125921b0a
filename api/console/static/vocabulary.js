// What the node's own terms are called. A term that is not listed is shown as the node gave it.

import { plural, t } from "./words.js";

export const TYPES = { fact: t("Fact"), event: t("Event"), instruction: t("Instruction"), task: t("Task") };
export const KINDS = { memory: t("Memory"), message: t("Message"), document: t("Document"), proposal: t("Proposal") };
/** The collections whose documents are records of work. Those of any other are files. */
export const RECORDS = { handoffs: t("Handoff"), decisions: t("Decision"), verifications: t("Check result") };
export const ROLES = { reader: t("Reader"), agent: t("Agent"), owner: t("Owner"), operator: t("Operator") };
export const STATES = {
  current: t("Current"),
  superseded: t("Superseded"),
  closed: t("Closed"),
  expired: t("Expired"),
  forgotten: t("Forgotten"),
};
export const VERDICTS = {
  stored: t("Stored"),
  duplicate: t("Duplicate"),
  rejected: t("Refused"),
  needs_consent: t("Waiting for consent"),
};

export const CATEGORIES = {
  health: t("Personal health"),
  address: t("Home address"),
  finance: t("Personal finances"),
  secret: t("A secret"),
  listed: t("A listed term"),
};
/** The parts of a node that can be failing. */
export const PARTS = {
  scrub: t("The stored records are damaged"),
  ledger: t("The ledger can't be reached"),
  embedder: t("The embedder fails"),
  "candidate embedder": t("The new side's embedder fails"),
  mirror: t("Recalls can't be compared"),
};
/** Why recall does not give an item that is in this state. */
export const NOT_RECALLED = {
  superseded: t("A later memory replaces it, so it is recalled only for the past."),
  expired: t("It has expired, so it is not recalled."),
  closed: t("It is marked as done, so it is recalled only for the past."),
  forgotten: t("It is forgotten, so it is not recalled."),
};

const SPEAKERS = {
  user: t("User"),
  assistant: t("Assistant"),
  system: t("System prompt"),
  developer: t("System prompt"),
  tool: t("Tool"),
  function: t("Tool"),
};
const RULES = {
  ...CATEGORIES,
  uncertain: t("A guess, not a fact"),
  duplicate: t("Already known"),
  card: t("Card number"),
  my_number: t("My Number"),
  ssn: t("Social security number"),
  private_key: t("Private key"),
  api_token: t("Token or password"),
  id_number: t("Identity document number"),
  phone: t("Phone number"),
  email: t("E-mail address"),
};

export function reason(id) {
  const [, prefix, rule] = id.match(/^(?:(masked|sensitive):)?(.*)$/s);
  const what = RULES[rule] ?? rule;
  if (prefix === "masked") return t("Masked: {what}", { what });
  return prefix ? t("Sensitive: {what}", { what }) : what;
}

/** Says that a write took the place of these memories, if there are any. */
export function replaced(ids = []) {
  return ids.length > 0 && plural(ids.length, "It replaces {n} other memory.", "It replaces {n} other memories.");
}

export function speaker({ name, role }) {
  return name ?? SPEAKERS[role] ?? role;
}

export function kindOf({ collection }) {
  return Object.hasOwn(RECORDS, collection) ? RECORDS[collection] : t("File");
}

/** A record's name is a token that says nothing, so it goes by what it says first. */
export function titleOf({ collection, name, content, attributes }) {
  if (!Object.hasOwn(RECORDS, collection)) return name;
  const { summary, what } = attributes;
  const [passed, failed] = [attributes.passed, attributes.failed].map((names) => [names ?? []].flat());
  const checks =
    collection === "verifications" &&
    t("{passed} passed, {failed} failed", { passed: passed.length, failed: failed.length });
  const gist = [summary, what, checks].find((text) => typeof text === "string");
  return gist || content.split("\n", 1)[0].replace(/^- /, "") || name;
}
