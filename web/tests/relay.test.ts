import assert from "node:assert/strict";
import { CALL_SECONDS } from "spec/constants/page.ts";
import { Relay } from "../src/client/relay.ts";
import type { Refusal } from "../src/core/refusal.ts";

/** The details of the refusal that a call ends in, if its first answer is lost. */
async function afterLostAnswer(method: string, reason: string) {
  const usual = fetch;
  let calls = 0;
  globalThis.fetch = () =>
    calls++
      ? Promise.resolve(Response.json({ status: "refused", reason, message: "" }, { status: 400 }))
      : Promise.reject(new TypeError("The connection was cut"));
  try {
    return await new Relay("http://127.0.0.1").bytes(method, "logs/a").catch((error: Refusal) =>
      error.details
    );
  } finally {
    globalThis.fetch = usual;
  }
}

Deno.test("a write that is refused after a lost answer may have been done", async () => {
  assert.deepEqual(await afterLostAnswer("PUT", "rate_limited"), { maybeDone: true });
  assert.deepEqual(await afterLostAnswer("PUT", "conflict"), {});
  assert.deepEqual(await afterLostAnswer("GET", "rate_limited"), {});
});

/** Runs `test` against a server on loopback that gives these answers in turn. */
async function served(
  answers: (() => Response)[],
  test: (relay: Relay, asked: string[]) => Promise<void>,
) {
  const asked: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    asked.push(new URL(url).search);
    return answers[Math.min(asked.length, answers.length) - 1]();
  });
  try {
    await test(new Relay(`http://127.0.0.1:${server.addr.port}`), asked);
  } finally {
    await server.shutdown();
  }
}

const proxy = (status: number, headers = {}) => () => new Response("<html>", { status, headers });
const empty = () => Response.json({ length: 1, entries: [] });
const refusalOf = (call: Promise<unknown>): Promise<Refusal> =>
  call.then(() => assert.fail("It was not refused."), (error) => error);

Deno.test("a held read that a proxy cuts is asked again without the hold", () =>
  served([proxy(504), empty], async (relay, asked) => {
    assert.equal((await relay.read("a", "token", { first: 2, wait: 25 })).length, 1);
    assert.deepEqual(asked, ["?first=2&wait=25", "?first=2"]);
  }));

Deno.test("what a proxy turns away is sent again, even a code", () =>
  served([proxy(429, { "retry-after": "0" }), proxy(408), empty], async (relay, asked) => {
    await relay.json("POST", "slots/take", { body: {}, once: true });
    assert.equal(asked.length, 3);
  }));

Deno.test("what the relay turns away is sent again, even a code", () => {
  const refusal = (status: number, fields: object) => () =>
    Response.json({ status: "refused", message: "", ...fields }, { status });
  const full = refusal(503, { reason: "unavailable", retryAfter: 0 });
  return served([refusal(408, { reason: "too_slow" }), full, empty], async (relay, asked) => {
    await relay.json("POST", "slots/take", { body: {}, once: true });
    assert.equal(asked.length, 3);
  });
});

Deno.test("a proxy's answer is named as one, and a long Retry-After is not waited for", async () => {
  const [date, then] = ["Mon, 01 Jan 2024 00:00:00 GMT", "Mon, 01 Jan 2024 01:00:00 GMT"];
  for (const asked of ["3600", then]) {
    await served([proxy(429, { "retry-after": asked, date })], async (relay, tries) => {
      const { reason, message, details } = await refusalOf(relay.delete("a", "token"));
      assert.deepEqual([reason, details, tries.length], ["rate_limited", { retryAfter: 3600 }, 1]);
      assert.match(message, /A proxy .* 429/);
    });
  }
  for (const answer of [proxy(502), proxy(200, { "content-type": "text/html" })]) {
    await served([answer], async (relay) => {
      assert.match((await refusalOf(relay.delete("a", "token"))).message, /a proxy/);
    });
  }
});

Deno.test("an answer that trickles in meets the call's deadline", async () => {
  const usual = performance.now;
  let late = 0;
  performance.now = () => usual.call(performance) + late;
  const trickle = () => {
    late += CALL_SECONDS * 1000;
    return new Response(new ReadableStream({ start: (body) => body.enqueue(new Uint8Array(1)) }));
  };
  try {
    await served([trickle], async (relay) => {
      assert.match((await refusalOf(relay.part("a", "token", 1, 0))).message, /came in time/);
    });
  } finally {
    performance.now = usual;
  }
});
