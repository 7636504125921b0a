/** What each route takes and gives, read off the types that are generated from the OpenAPI spec. */
import type { paths } from "./schema.js";

type Method = "get" | "post" | "put" | "patch" | "delete";

/** Such as `"POST /v1/recall"`. */
export type Route = {
  [P in keyof paths]: { [M in Method]: paths[P][M] extends undefined ? never : `${Uppercase<M>} ${P}` }[Method];
}[keyof paths];

type Operation<R> = R extends `${infer M} ${infer P extends keyof paths}` ? paths[P][Lowercase<M> & Method] : never;
type OrNothing<T> = [NonNullable<T>] extends [never] ? {} : NonNullable<T>;
type InPath<O> = O extends { parameters: { path?: infer T } } ? OrNothing<T> : {};
type InQuery<O> = O extends { parameters: { query?: infer T } } ? OrNothing<T> : {};
type InBody<O> = O extends { requestBody?: infer B } ? (OrNothing<B> extends { content: { "application/json": infer T } } ? OrNothing<T> : {}) : {};

/** A route's fields in one object, whether they travel in its path, its query or its body. */
export type Fields<R extends Route> = Omit<InPath<Operation<R>> & InQuery<Operation<R>> & InBody<Operation<R>>, "identity">;

export type Reply<R extends Route> = Operation<R> extends { responses: { 200: { content: { "application/json": infer T } } } } ? T : never;

export interface CallOptions {
  /** A write that repeats the key applies once. Unless given, a random one covers this call's own retries. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** A verb's last argument: the route's fields, less those that the verb takes by position. */
export type Options<R extends Route, Taken extends string = never> = Omit<Fields<R>, Taken> & CallOptions;
