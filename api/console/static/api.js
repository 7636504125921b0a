// Calls the node. The key travels in a header that only this code sets, so another site can't make a request with it.

import { ROLES } from "./vocabulary.js";
import { t } from "./words.js";

const SAVED = "daicho.credential";
const PATIENCE_MS = 120_000;

let credential = JSON.parse(sessionStorage.getItem(SAVED));

/** `status` is the node's reply to /v1/status at sign-in. `onRevoked` is called when the key stops working. */
export const session = { status: null, onRevoked: () => {} };

/** A failure to show to the reader. Its status is 0 if the node gave no reply. */
export class Problem extends Error {
  constructor(status, detail, requestId) {
    super(detail);
    Object.assign(this, { status, requestId });
  }
}

export const get = (path, query) => call("GET", path, query);
export const remove = (path, query) => call("DELETE", path, query);
export const post = (path, body = {}, patienceMs) => call("POST", path, {}, body, patienceMs);
export const patch = (path, body) => call("PATCH", path, {}, body);

/** Only says which controls to offer. The node decides what is allowed. */
export function may(role) {
  const ranks = Object.keys(ROLES);
  return ranks.indexOf(session.status.role) >= ranks.indexOf(role);
}

export function hasCredential() {
  return credential !== null;
}

/** Signs in with the credential given, or else with the one that this tab has kept. */
export async function signIn(given = credential) {
  credential = given;
  if (!/^[!-~]+$/.test(credential.key)) throw new Problem(401, t("A key has no spaces, and only ASCII characters."));
  session.status = await get("status");
  sessionStorage.setItem(SAVED, JSON.stringify(credential));
}

export function dropCredential() {
  credential = null;
  sessionStorage.removeItem(SAVED);
}

/** For `catch`: gives null for what is not there, and passes on any other failure. */
export function absent(error) {
  if (error.status === 404) return null;
  throw error;
}

/** Like JSON.parse, but keeps the digits of an integer that a double can't hold, such as an id among attributes. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) =>
    JSON.rawJSON && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value,
  );
}

async function call(method, path, query, body, patienceMs = PATIENCE_MS) {
  if (!credential) throw new Problem(401, t("You are signed out."));
  const given = Object.entries({ ...query, identity: credential.identity });
  const search = new URLSearchParams(given.filter(([, value]) => (value ?? "") !== ""));
  let response, text;
  try {
    response = await fetch(`v1/${path}?${search}`, {
      method,
      headers: { Authorization: `Bearer ${credential.key}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(patienceMs),
    });
    text = await response.text();
  } catch {
    throw new Problem(0, t("The node did not answer. Check that it is running, and try again."));
  }
  const reply = response.headers.get("Content-Type")?.includes("json") ? parseJson(text) : null;
  if (response.ok && reply) return reply;
  const detail = reply?.detail ?? t("The reply, HTTP {status}, did not come from the node.", response);
  const problem = new Problem(response.status, detail, response.headers.get("X-Request-Id"));
  if (response.status === 401) session.onRevoked(problem);
  throw problem;
}
