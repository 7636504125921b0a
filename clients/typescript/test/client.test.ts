// Runs outside the checkout, on the packed tarball and a real node: see tests/clients/test_typescript.py.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as daicho from "daicho-client";

const backend = daicho.connect();
const user = (name: string) => backend.forIdentity(`user:${name}`);

test("a memory is stored, recalled, corrected, forgotten and restored", async () => {
  const mika = user("美香 & co");
  const id = (await mika.remember("請求書の締め日は毎月20日です。", { domain: "a/b", attributes: { n: 1 } })).memory!.id;

  const recalled = await mika.recall("締め日", { domain: ["a/b", "general"], max_tokens: 200 });
  const hit: daicho.Schemas["Hit"] = recalled.hits[0]!;
  assert.deepEqual([hit.id, hit.identity], [id, "user:美香 & co"]);
  assert.deepEqual((await mika.feedback({ recall_id: recalled.recall_id, outcome: 1 })).memory_ids, [id]);
  await mika.update(id, { content: "請求書の締め日は毎月25日です。" });
  await mika.forget(id);
  assert.deepEqual((await mika.list({ domain: ["a/b", "general"] })).memories, []);
  await mika.restore(id, { reason: "It was right." });
  assert.match((await mika.get(id)).content, /25日/);
  assert.equal((await mika.history(id)).events.at(-1)!.reason, "It was right.");
});

test("a conversation is stored and read back, and its user is erased", async () => {
  const ken = user("ken");
  await ken.ingest("s1", [{ role: "user", content: "I live in Osaka." }, { role: "assistant", content: "Noted." }]);

  assert.deepEqual((await ken.sessions()).sessions.map((each) => each.messages), [2]);
  assert.equal((await ken.messages("s1")).messages[0]!.content, "I live in Osaka.");
  await ken.forgetSession("s1");
  assert.deepEqual((await ken.sessions()).sessions, []);
  await ken.restoreSession("s1");
  assert.equal((await ken.messages("s1")).messages.length, 2);
  assert.deepEqual((await backend.identities({ prefix: "user:k" })).identities, [{ identity: "user:ken" }]);
  const { erasure_id } = await ken.erase({ everything: true, now: true });
  assert.ok((await ken.erasure(erasure_id!)).completed_at);
  assert.deepEqual((await backend.identities({ prefix: "user:k" })).identities, []);
});

test("a possible change is listed, and is confirmed or dismissed", async () => {
  for (const [verb, state] of [["confirmChange", "superseded"], ["dismissChange", "current"]] as const) {
    const mover = user(verb);
    const older = (await mover.remember("I live in Osaka.", { occurred_at: "2024-01-01T00:00:00Z" })).memory!.id;
    const newer = (await mover.remember("I no longer live in Osaka. I moved to Sendai.")).memory!.id;

    assert.equal((await mover.possibleChanges()).changes.length, 1);
    await mover[verb](older, newer);
    assert.deepEqual((await mover.possibleChanges()).changes, []);
    assert.equal((await mover.get(older)).state, state);
    assert.match((await mover.profile()).context, /Sendai/);
  }
});

test("a value that a URL can't carry is refused, and never becomes another", async () => {
  const cut = "😀".slice(0, 1);

  await assert.rejects(user(cut).remember("The desk is oak."), { name: "Invalid", message: /^identity:/ });
  await assert.rejects(user("1").get(cut), { name: "Invalid", message: /^id:/ });
  await assert.rejects(user("1").list({ domain: [] }), { name: "Invalid", message: /^domain:/ });
  assert.equal((await user("a+b #%20'😀").status()).identity, "user:a+b #%20'😀");
});

test("a time-out may be endless, and a signal's own reason ends a pause between attempts", async () => {
  assert.equal((await daicho.connect({ timeoutMs: Infinity, retries: 0, identity: "user:1" }).list()).memories.length, 0);
  assert.throws(() => daicho.connect({ timeoutMs: 0 }), { name: "Invalid", message: /^timeoutMs:/ });
  assert.throws(() => daicho.connect({ retries: NaN }), { name: "Invalid", message: /^retries:/ });

  const busy = daicho.connect({ fetch: async () => new Response("", { status: 503, headers: { "retry-after": "10" } }) });
  await assert.rejects(busy.status({ signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("a route with no verb is typed too", async () => {
  const written = await user("doc").request("POST /v1/documents", { collection: "notes", name: "plan", content: "Wait." });

  assert.equal((await user("doc").request("GET /v1/documents/{id}", { id: written.document!.id })).content, "Wait.");
  assert.match(new TextDecoder().decode(await user("doc").download("GET /v1/export")), /Wait\./);
  // @ts-expect-error: a required field is missing
  await assert.rejects(user("doc").request("POST /v1/documents", { name: "plan" }), daicho.Invalid);
  // @ts-expect-error: there is no such field
  await assert.rejects(user("doc").recall("plan", { maxTokens: 5 }), daicho.Invalid);
});

test("a follower gets each change once, through lost connections, until it is aborted", async () => {
  let sent = 0;
  const flaky = daicho.connect({ retries: 0, fetch: (...request) => ([2, 3].includes(++sent) ? Promise.reject(new TypeError("fetch failed")) : fetch(...request)) });
  const remember = async (n: number) => (await user(`feed${n}`).remember(`Note ${n} is filed.`)).memory!.id;
  const [stop, seen, ids] = [new AbortController(), [] as daicho.Schemas["Change"][], [await remember(0)]];

  await assert.rejects(async () => {
    for await (const change of flaky.follow({ prefix: "user:feed", signal: stop.signal })) {
      if (seen.push(change) < 3) ids.push(await remember(seen.length));
      else setTimeout(() => stop.abort(), 50);
    }
  }, { name: "AbortError" });

  assert.deepEqual(seen.map((each) => [each.identity, each.id]), ids.map((id, n) => [`user:feed${n}`, id]));
  assert.deepEqual((await backend.changes({ prefix: "user:feed", cursor: seen[1]!.cursor })).changes, [seen[2]]);
});

test("a table comes as a Parquet file", async () => {
  await user("table").remember("The desk is oak.");

  assert.match(new TextDecoder().decode(await user("table").table("memories")), /^PAR1.*The desk is oak.*PAR1$/s);
  // @ts-expect-error: there is no such table
  await assert.rejects(user("table").table("facts"), daicho.Invalid);
});

test("each failure is a class of its own", async () => {
  await assert.rejects(user("1").get("mem_0"), { name: "NotFound", status: 404, code: "not-found", requestId: /^req_/ });
  await assert.rejects(user("1").get(".."), daicho.Invalid);
  await assert.rejects(user("1").remember("x".repeat(9000)), daicho.TooLarge);
  await assert.rejects(backend.forIdentity("admin").list(), { name: "Forbidden", message: /daicho grant add/ });
  await assert.rejects(backend.remember("This names no user."), daicho.Invalid);
  await assert.rejects(daicho.connect({ key: "wrong" }).status(), daicho.Unauthenticated);
  await assert.rejects(backend.status({ signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.throws(() => backend.forIdentity(undefined!), daicho.Invalid);
  assert.throws(() => daicho.connect({ url: "localhost:8420" }), daicho.DaichoError);
});

test("a write whose replies are lost is sent again, and applies once", async () => {
  const faults = [
    () => Promise.reject(new TypeError("fetch failed")),
    async () => new Response("<h1>Bad Gateway</h1>", { status: 502 }),
    async () => new Response("", { status: 429, headers: { "retry-after": "0" } }),
  ];
  const lossy = daicho.connect({
    identity: "user:lossy",
    fetch: async (...request) => {
      const response = await fetch(...request);
      return faults.shift()?.() ?? response;
    },
  });

  assert.equal((await lossy.remember("The desk is oak.")).status, "stored"); // under a new key it would be a duplicate
  assert.equal(faults.length, 0);
});

test("retries end, and a refusal is not retried", async () => {
  let sent = 0;
  const counted = (reply: typeof fetch) => daicho.connect({ retries: 1, timeoutMs: 5000, fetch: (...request) => (sent++, reply(...request)) });

  await assert.rejects(counted(() => Promise.reject(new TypeError("fetch failed"))).status(), daicho.Unavailable);
  assert.equal(sent, 2);
  await assert.rejects(counted(fetch).forIdentity("admin").list(), daicho.Forbidden);
  assert.equal(sent, 3);
});
