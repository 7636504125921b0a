import { Invalid } from "./errors.js";
import type { Fields, Options, Reply, Route } from "./routes.js";
import { ROUTES_WITH_BODY, type components } from "./schema.js";
import { type Call, type ConnectOptions, Transport, asBytes, asJson, inUrl } from "./transport.js";

const FOLLOWER_WAIT_SECONDS = 25; // many proxies drop a connection that is silent for 30
const LONGEST_OUTAGE_MS = 300_000;

/** A client of a running node. The key says whose memory it is, unless `identity` names another. */
export function connect(options: ConnectOptions & { identity?: string } = {}): Client {
  const client = new Client(new Transport(options));
  return options.identity === undefined ? client : client.forIdentity(options.identity);
}

/** One identity's memory. A verb takes the fields of its route, under the names that the HTTP API gives them. */
export class Client {
  readonly #transport: Transport;
  readonly #identity: string | undefined;

  /** Use `connect`. */
  constructor(transport: Transport, identity?: string) {
    this.#transport = transport;
    this.#identity = identity;
  }

  /** A client that acts as `identity`, for which the key needs a grant. It shares this one's connections. */
  forIdentity(identity: string): Client {
    // A missing name would otherwise send a user's writes to the key's own memory.
    if (typeof identity !== "string" || !identity) throw new Invalid("identity: give a name, such as user:42");
    return new Client(this.#transport, identity);
  }

  /** Call any route that gives JSON, including those that have no verb here. */
  async request<R extends Route>(route: R, ...[options]: {} extends Fields<R> ? [Options<R>?] : [Options<R>]): Promise<Reply<R>> {
    return this.#transport.send(this.#call(route, options), asJson);
  }

  /** Call a route that gives a file. */
  async download<R extends Route>(route: R, ...[options]: {} extends Fields<R> ? [Options<R>?] : [Options<R>]): Promise<Uint8Array> {
    return this.#transport.send(this.#call(route, options), asBytes);
  }

  /** Propose a memory. The reply's `status` says whether the gate stored it. */
  remember(content: string, options?: Options<"POST /v1/memories", "content">) {
    return this.request("POST /v1/memories", { ...options, content });
  }

  /** Find what bears on a query. The reply's `context` is ready for a prompt. */
  recall(query: string, options?: Options<"POST /v1/recall", "query">) {
    return this.request("POST /v1/recall", { ...options, query });
  }

  /** Store a conversation's messages. Memories are drawn from them in the background. */
  ingest(session_id: string, messages: Fields<"POST /v1/ingest">["messages"], options?: Options<"POST /v1/ingest", "session_id" | "messages">) {
    return this.request("POST /v1/ingest", { ...options, session_id, messages });
  }

  list(options?: Options<"GET /v1/memories">) {
    return this.request("GET /v1/memories", options);
  }

  get(id: string, options?: Options<"GET /v1/memories/{id}", "id">) {
    return this.request("GET /v1/memories/{id}", { ...options, id });
  }

  history(id: string, options?: Options<"GET /v1/memories/{id}/history", "id">) {
    return this.request("GET /v1/memories/{id}/history", { ...options, id });
  }

  update(id: string, changes: Options<"PATCH /v1/memories/{id}", "id">) {
    return this.request("PATCH /v1/memories/{id}", { ...changes, id });
  }

  /** Hide a memory or a message. `restore` brings it back. */
  forget(id: string, options?: Options<"DELETE /v1/memories/{id}", "id">) {
    return this.request("DELETE /v1/memories/{id}", { ...options, id });
  }

  restore(id: string, options?: Options<"POST /v1/memories/{id}/restore", "id">) {
    return this.request("POST /v1/memories/{id}/restore", { ...options, id });
  }

  /** The current memories that a later one appears to replace, each with that one. */
  possibleChanges(options?: Options<"GET /v1/possible-changes">) {
    return this.request("GET /v1/possible-changes", options);
  }

  /** Say that the newer memory replaces the older. */
  confirmChange(older: string, newer: string, options?: Options<"POST /v1/possible-changes/confirm", "older" | "newer">) {
    return this.request("POST /v1/possible-changes/confirm", { ...options, older, newer });
  }

  /** Say that both memories are true. */
  dismissChange(older: string, newer: string, options?: Options<"POST /v1/possible-changes/dismiss", "older" | "newer">) {
    return this.request("POST /v1/possible-changes/dismiss", { ...options, older, newer });
  }

  /** Say whether a recall, or some memories, helped (1) or misled (-1). */
  feedback(options: Options<"POST /v1/feedback">) {
    return this.request("POST /v1/feedback", options);
  }

  /** The conversations, newest first. */
  sessions(options?: Options<"GET /v1/sessions">) {
    return this.request("GET /v1/sessions", options);
  }

  /** A conversation's messages, in order. */
  messages(session_id: string, options?: Options<"GET /v1/messages", "session_id">) {
    return this.request("GET /v1/messages", { ...options, session_id });
  }

  /** Hide a conversation and the memories that were drawn from it. `restoreSession` brings them back. */
  forgetSession(session_id: string, options?: Options<"DELETE /v1/sessions", "session_id">) {
    return this.request("DELETE /v1/sessions", { ...options, session_id });
  }

  restoreSession(session_id: string, options?: Options<"POST /v1/sessions/restore", "session_id">) {
    return this.request("POST /v1/sessions/restore", { ...options, session_id });
  }

  /** What is currently true of the person or project, with dates. */
  profile(options?: Options<"GET /v1/profile">) {
    return this.request("GET /v1/profile", options);
  }

  briefing(options?: Options<"GET /v1/briefing">) {
    return this.request("GET /v1/briefing", options);
  }

  handoff(summary: string, options?: Options<"POST /v1/handoffs", "summary">) {
    return this.request("POST /v1/handoffs", { ...options, summary });
  }

  /** The writes that the gate refused or holds for consent. */
  proposals(options?: Options<"GET /v1/proposals">) {
    return this.request("GET /v1/proposals", options);
  }

  /** As the owner, store a held item, or erase it with `allow: false`. */
  consent(id: string, options?: Options<"POST /v1/proposals/{id}/consent", "id">) {
    return this.request("POST /v1/proposals/{id}/consent", { ...options, id });
  }

  /** As the owner, erase an item, a session, a domain or everything, for good. */
  erase(options: Options<"POST /v1/erasures">) {
    return this.request("POST /v1/erasures", options);
  }

  /** The receipt of an erasure, which shows when the text was gone from every node. */
  erasure(id: string, options?: Options<"GET /v1/erasures/{id}", "id">) {
    return this.request("GET /v1/erasures/{id}", { ...options, id });
  }

  /** A page of the identities that the key may act as and that hold something. */
  identities(options?: Options<"GET /v1/identities">) {
    return this.request("GET /v1/identities", options);
  }

  /** One page of the changes after a cursor. `follow` goes on from page to page. */
  changes(options?: Options<"GET /v1/changes">) {
    return this.request("GET /v1/changes", options);
  }

  /** Each change after `cursor`, waiting for more until `signal` aborts. A change's own `cursor` resumes after it. */
  async *follow(options: Options<"GET /v1/changes", "wait" | "limit"> = {}): AsyncGenerator<components["schemas"]["Change"], never> {
    const wait = Math.min(FOLLOWER_WAIT_SECONDS, this.#transport.timeoutMs / 2000);
    let page = await this.changes(options); // which fixes `now`, and shows a wrong address at once
    while (true) {
      yield* page.changes;
      const call = this.#call("GET /v1/changes", { ...options, cursor: page.cursor, wait, limit: 500 });
      page = await this.#transport.send({ ...call, patienceMs: LONGEST_OUTAGE_MS }, asJson);
    }
  }

  /** A state table, as the bytes of a Parquet file or, with `format: "arrow"`, of an Arrow IPC stream. */
  table(name: Fields<"GET /v1/tables/{name}">["name"], options?: Options<"GET /v1/tables/{name}", "name">) {
    return this.download("GET /v1/tables/{name}", { ...options, name });
  }

  status(options?: Options<"GET /v1/status">) {
    return this.request("GET /v1/status", options);
  }

  #call(route: Route, options: object = {}): Call {
    const { idempotencyKey, signal, ...fields } = options as Record<string, any>;
    const [method, template] = route.split(" ") as [string, string];
    const path = template.replace(/{(\w+)}/g, (_, name: string) => {
      const value = fields[name];
      delete fields[name];
      // A URL's parser would take dots for a step up the path, and so call another route.
      if (typeof value !== "string" || /^\.{0,2}$/.test(value)) throw new Invalid(`${name}: this is not an id`);
      return inUrl(name, value);
    });
    if ("identity" in fields) throw new Invalid("identity: use forIdentity to act as another identity");
    const inQuery = !ROUTES_WITH_BODY.has(route);
    const query = { ...(inQuery ? fields : {}), identity: this.#identity };
    return { method, path, query, body: inQuery ? undefined : fields, idempotencyKey, signal };
  }
}
