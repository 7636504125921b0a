// What the node's own terms are called. A term that is not listed is shown as the node gave it.

import { t } from "./words.js";

export const TYPES = { fact: t("Fact"), event: t("Event"), instruction: t("Instruction"), task: t("Task") };
export const KINDS = { memory: t("Memory"), message: t("Message"), document: t("Document"), proposal: t("Proposal") };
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

const RULES = {
  uncertain: t("A guess, not a fact"),
  duplicate: t("Already known"),
  card: t("Card number"),
  my_number: t("My Number"),
  ssn: t("Social security number"),
  private_key: t("Private key"),
  api_token: t("Token or password"),
  phone: t("Phone number"),
  email: t("E-mail address"),
  health: t("Personal health"),
  address: t("Home address"),
  finance: t("Personal finances"),
  listed: t("A listed term"),
};

export function reason(id) {
  const [, prefix, rule] = id.match(/^(?:(masked|sensitive):)?(.*)$/s);
  const what = RULES[rule] ?? rule;
  if (prefix === "masked") return t("Masked: {what}", { what });
  return prefix ? t("Sensitive: {what}", { what }) : what;
}
