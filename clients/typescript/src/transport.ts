import { setTimeout as sleep } from "node:timers/promises";
import { DaichoError, Invalid, Unauthenticated, Unavailable, failureOf } from "./errors.js";
import type { CallOptions } from "./routes.js";

export interface ConnectOptions {
  /** By default DAICHO_URL, or else http://127.0.0.1:8420. */
  url?: string;
  /** An API key or an OAuth token. By default DAICHO_KEY. */
  key?: string;
  /** How long one attempt may take. By default 180,000, and `Infinity` for no limit. */
  timeoutMs?: number;
  /** How many times a request is sent again after a lost connection, a 429 or a 503. By default 3. */
  retries?: number;
  fetch?: typeof fetch;
}

export interface Call extends CallOptions {
  method: string;
  path: string;
  query: Record<string, unknown>;
  body?: object;
  /** For how long to keep trying, even when the retries are used up. */
  patienceMs?: number;
}

const FIRST_PAUSE_SECONDS = 0.2;
const LONGEST_PAUSE_SECONDS = 10;
const LONGEST_TIMER_MS = 2 ** 31 - 1; // Node fires a longer timer at once

/** Sends requests to one node. Every write carries an idempotency key, so sending it again is always safe. */
export class Transport {
  readonly timeoutMs: number;
  readonly #url: string;
  readonly #key: string;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor(options: ConnectOptions) {
    this.#url = (options.url ?? (process.env.DAICHO_URL || "http://127.0.0.1:8420")).replace(/\/+$/, "");
    this.#key = (options.key ?? process.env.DAICHO_KEY ?? "").trim();
    this.timeoutMs = Math.min(options.timeoutMs ?? 180_000, LONGEST_TIMER_MS);
    this.#retries = options.retries ?? 3;
    this.#fetch = options.fetch ?? fetch;
    if (!/^https?:\/\//.test(this.#url) || !URL.canParse(this.#url)) {
      throw new Invalid("url: it must look like http://localhost:8420");
    }
    if (!(this.timeoutMs > 0)) throw new Invalid("timeoutMs: it must be more than 0, or Infinity for no limit");
    if (!(this.#retries >= 0)) throw new Invalid("retries: it must be 0 or more");
    if (!isHeaderValue(this.#key)) {
      throw new Unauthenticated("key: give one that `daicho key create` printed, or set DAICHO_KEY");
    }
  }

  /** What `read` makes of the first successful reply. A reply that is cut off counts as a lost connection. */
  async send<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const [url, request] = this.#request(call);
    const deadline = Date.now() + (call.patienceMs ?? 0);
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#attempt(url, request, call.signal, read);
      } catch (error) {
        if (!(error instanceof Unavailable) || (attempt >= this.#retries && Date.now() >= deadline)) throw error;
        const backOff = Math.min(FIRST_PAUSE_SECONDS * 2 ** attempt * (0.5 + Math.random()), LONGEST_PAUSE_SECONDS);
        if ((error.retryAfter ?? 0) > LONGEST_PAUSE_SECONDS) throw error;
        await sleep(1000 * (error.retryAfter ?? backOff), undefined, { signal: call.signal }).catch(() => call.signal?.throwIfAborted());
      }
    }
  }

  #request({ method, path, query, body, idempotencyKey = crypto.randomUUID() }: Call): [URL, RequestInit] {
    const url = new URL(this.#url + path);
    url.search = Object.entries(query).flatMap(([name, values]) => parameters(name, values)).join("&");
    if (!isHeaderValue(idempotencyKey)) throw new Invalid("idempotencyKey: it must be printable ASCII");
    const headers: Record<string, string> = { authorization: `Bearer ${this.#key}`, "content-type": "application/json" };
    if (method !== "GET") headers["idempotency-key"] = idempotencyKey;
    return [url, { method, headers, body: body && JSON.stringify(body), redirect: "manual" }];
  }

  async #attempt<T>(url: URL, request: RequestInit, given: AbortSignal | undefined, read: (response: Response) => Promise<T>) {
    given?.throwIfAborted();
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = setTimeout(abort, this.timeoutMs);
    given?.addEventListener("abort", abort);
    try {
      const response = await (0, this.#fetch)(url, { ...request, signal: attempt.signal });
      if (!response.ok) throw failureOf(response, await response.text());
      return await read(response);
    } catch (error) {
      given?.throwIfAborted();
      if (error instanceof DaichoError) throw error;
      const cause = attempt.signal.aborted ? `no answer within ${this.timeoutMs} ms` : String((error as Error).cause ?? error);
      throw new Unavailable(`no whole reply from the node at ${url.host} (${cause})`, { cause: error });
    } finally {
      clearTimeout(timer);
      given?.removeEventListener("abort", abort);
    }
  }
}

export async function asJson(response: Response): Promise<any> {
  const body = await response.text();
  try {
    return JSON.parse(body);
  } catch {
    throw failureOf(response, "");
  }
}

export async function asBytes(response: Response): Promise<Uint8Array> {
  return new Uint8Array(await response.arrayBuffer());
}

/** URLSearchParams would replace half of a surrogate pair, and so give two users' names the same memory. */
export function inUrl(name: string, value: unknown): string {
  try {
    return encodeURIComponent(String(value));
  } catch {
    throw new Invalid(`${name}: it holds half of a character, as when a string is cut inside an emoji`);
  }
}

function parameters(name: string, values: unknown): string[] {
  // A URL has no way to say "none", and with the name left out the node would use its default.
  if (Array.isArray(values) && !values.length) throw new Invalid(`${name}: the list must not be empty`);
  return [values].flat().flatMap((value) => (value == null ? [] : `${inUrl(name, name)}=${inUrl(name, value)}`));
}

function isHeaderValue(text: string): boolean {
  return /^[ -~]+$/.test(text);
}
