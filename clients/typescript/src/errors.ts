/** The base of every failure. `code` is the problem's type, and `status` is that of the reply, if there was one. */
export class DaichoError extends Error {
  readonly code: string = "failure";
  readonly status: number | undefined;
  /** Finds the request in the node's log. */
  readonly requestId: string | undefined;
  /** For how many seconds the node asked to be left alone. */
  readonly retryAfter: number | undefined;

  constructor(message: string, details: Details = {}) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.name = new.target.name;
    this.status = details.status;
    this.requestId = details.requestId;
    this.retryAfter = details.retryAfter;
  }
}

interface Details {
  status?: number;
  requestId?: string;
  retryAfter?: number;
  cause?: unknown;
}

/** The request is malformed. Nothing was written. */
export class Invalid extends DaichoError {
  override readonly code: string = "invalid";
}

/** The request is over a size limit. */
export class TooLarge extends Invalid {
  override readonly code = "too-large";
}

/** The key is missing, unknown, expired or revoked. */
export class Unauthenticated extends DaichoError {
  override readonly code = "unauthenticated";
}

/** The key lacks the role, grant or domain. The message names the command that would allow the call. */
export class Forbidden extends DaichoError {
  override readonly code = "forbidden";
}

/** The identity holds no such thing. */
export class NotFound extends DaichoError {
  override readonly code = "not-found";
}

/** The request does not fit the present state. */
export class Conflict extends DaichoError {
  override readonly code = "conflict";
}

/** No answer came in time. A write's outcome is unknown, and it is safe to send again with the same `idempotencyKey`. */
export class Unavailable extends DaichoError {
  override readonly code: string = "unavailable";
}

/** The key is over its rate or its share of the node. Nothing was written. */
export class Overloaded extends Unavailable {
  override readonly code = "overloaded";
}

/** The node's set-up is wrong. The message names the fix. */
export class Misconfigured extends DaichoError {
  override readonly code = "misconfigured";
}

/** The ledger, the key store or a read model is not as it was written. */
export class Damaged extends DaichoError {
  override readonly code = "damaged";
}

const KINDS = [Invalid, TooLarge, Unauthenticated, Forbidden, NotFound, Conflict, Unavailable, Overloaded, Misconfigured, Damaged];
const BY_TYPE = new Map(KINDS.map((Kind) => [`urn:daicho:problem:${new Kind("").code}`, Kind]));
const FROM_A_PROXY = new Map([[429, Overloaded], [502, Unavailable], [503, Unavailable], [504, Unavailable]]);

/** The error that a reply stands for. */
export function failureOf(response: Response, body: string): DaichoError {
  const { status, headers } = response;
  const wait = headers.get("retry-after") ?? "";
  const details = {
    status,
    requestId: headers.get("x-request-id") ?? undefined,
    retryAfter: /^\d+$/.test(wait) ? Number(wait) : undefined,
  };
  const problem = problemIn(body);
  if (problem) return new (BY_TYPE.get(problem.type) ?? DaichoError)(problem.detail, details);
  return new (FROM_A_PROXY.get(status) ?? DaichoError)(`the server answered ${status}, and not as a Daicho node does`, details);
}

function problemIn(body: string): { type: string; detail: string } | undefined {
  try {
    const problem = JSON.parse(body);
    return typeof problem.type === "string" && typeof problem.detail === "string" ? problem : undefined;
  } catch {
    return undefined;
  }
}
