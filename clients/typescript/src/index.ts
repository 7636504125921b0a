import type { components } from "./schema.js";

export { Client, connect } from "./client.js";
export {
  Conflict,
  DaichoError,
  Damaged,
  Forbidden,
  Invalid,
  Misconfigured,
  NotFound,
  Overloaded,
  TooLarge,
  Unauthenticated,
  Unavailable,
} from "./errors.js";
export type { CallOptions, Fields, Options, Reply, Route } from "./routes.js";
export type { components, operations, paths } from "./schema.js";
export type { ConnectOptions } from "./transport.js";

/** The requests and replies by name, as in `Schemas["Hit"]`. */
export type Schemas = components["schemas"];
