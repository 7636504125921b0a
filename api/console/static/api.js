// Calls the node. The key travels in a header that only this code sets, so another site can't make a request with it.

import { Problem, refusal } from "./problems.js";
import { ROLES } from "./vocabulary.js";
import { t } from "./words.js";

const SAVED = "daicho.credential";
const PATIENCE_MS = 120_000;
export const LONG_PATIENCE_MS = 3_600_000;

let credential = JSON.parse(sessionStorage.getItem(SAVED));

/** `status` is the node's reply to /v1/status at sign-in. `onRevoked` is called when the key stops working. */
export const session = { status: null, onRevoked: () => {} };

export const get = (path, query) => call("GET", path, { query });
export const remove = (path, query) => call("DELETE", path, { query });
export const post = (path, body = {}, patienceMs) => call("POST", path, { body, patienceMs });
export const patch = (path, body) => call("PATCH", path, { body });
export const download = (path, query) => call("GET", path, { query, patienceMs: LONG_PATIENCE_MS, asFile: true });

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

/** Whether the key is being used for an identity that was named, and not simply for its own. */
export function namesIdentity() {
  return Boolean(credential.identity);
}

/** From the next load on, the key acts as this identity, or with "" as its own. Throws if it has no grant. */
export async function actAs(identity) {
  await get("status", { identity });
  sessionStorage.setItem(SAVED, JSON.stringify({ ...credential, identity }));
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

/** Like JSON.parse, but keeps the digits of a number that a double can't hold, such as an id among attributes. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) =>
    JSON.rawJSON && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? JSON.rawJSON(context.source)
      : value,
  );
}

async function call(method, path, { query, body, patienceMs = PATIENCE_MS, asFile = false }) {
  if (!credential) throw new Problem(401, t("You are signed out."));
  const given = Object.entries({ identity: credential.identity, ...query }).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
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
    if (response.ok && asFile) return await response.blob();
    text = await response.text();
  } catch {
    throw new Problem(0, t("The node did not answer. Check that it is running, and try again."));
  }
  const reply = response.headers.get("Content-Type")?.includes("json") ? parseJson(text) : null;
  if (response.ok && reply) return reply;
  const problem =
    typeof reply?.detail === "string"
      ? refusal(response.status, reply.detail, response.headers.get("X-Request-Id"))
      : new Problem(response.status, t("The reply, HTTP {status}, did not come from the node.", response));
  if (response.status === 401) session.onRevoked(problem);
  throw problem;
}
