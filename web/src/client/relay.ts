/** The relay's HTTP API. Only tokens and ciphertext pass through here. */

import {
  CALL_SECONDS,
  POLL_SECONDS,
  RETRY_DELAYS,
  SILENCE_SECONDS,
  SLOWEST_BYTES_PER_SECOND,
  TURNED_AWAY,
} from "spec/constants/page.ts";
import { type Bytes, fromBase64, toBase64 } from "../core/bytes.ts";
import type { Sealed, Stored } from "../core/entry.ts";
import type { Level } from "../core/keys.ts";
import { maybeDone, Refusal, refused } from "../core/refusal.ts";
import type { Json } from "../core/text.ts";
import { askedPause, pause } from "./waiting.ts";

// Fewer than a command makes, since a person is looking and can click again.
const DELAYS = RETRY_DELAYS.slice(1, 3);
const NO_RELAY = "something else answered, such as a proxy or this network's sign-in page";

/** A proxy passed nothing on, and may do so later. */
class TurnedAway extends Refusal {}

const now = () => performance.now() / 1000;

export interface LogInfo {
  length: number;
  ttl: number | null;
  expiresAt: number | null;
  now: number;
}

export interface Page extends LogInfo {
  entries: Stored[];
}

export interface Range {
  first?: number;
  last?: number;
  bodies?: "none" | "last" | "all";
  wait?: number;
}

interface Call {
  token?: string;
  body?: unknown;
  signal?: AbortSignal;
  /** For a call that must not be repeated, such as the read of a slot. */
  once?: boolean;
  /** How many seconds the relay may hold it. */
  hold?: number;
}

export class Relay {
  constructor(readonly url: string) {}

  create(id: string, access: Record<Level, Bytes>, entry: Sealed, ttl: number | null, token = "") {
    return this.json<LogInfo>("PUT", `logs/${id}`, { token, body: { access, entry, ttl } });
  }

  append(id: string, token: string, seq: number, entry: Sealed) {
    return this.json<LogInfo>("PUT", `logs/${id}/entries/${seq}`, { token, body: entry });
  }

  async read(id: string, token: string, range: Range, signal?: AbortSignal): Promise<Page> {
    const { wait: hold, ...span } = range;
    const given = Object.entries(span).filter(([, value]) => value !== undefined);
    const path = `logs/${id}?${given.map((pair) => pair.join("=")).join("&")}`;
    const call = { token, signal, hold };
    const page = await this.json<LogInfo & { entries: Json[] }>("GET", path, call);
    const entries = page.entries.map(({ seq, time, head, body }) => (
      {
        seq,
        time,
        head: fromBase64(head),
        body: typeof body === "string" ? fromBase64(body) : undefined,
      }
    ));
    return { ...page, entries };
  }

  part(id: string, token: string, seq: number, index: number): Promise<Bytes> {
    return this.bytes("GET", `logs/${id}/entries/${seq}/parts/${index}`, { token });
  }

  retain(id: string, token: string, ttl: number | null) {
    return this.json<LogInfo>("PATCH", `logs/${id}`, { token, body: { ttl } });
  }

  async delete(id: string, token: string): Promise<void> {
    await this.bytes("DELETE", `logs/${id}`, { token });
  }

  async json<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const answer = parsed(await this.bytes(method, path, call));
    if (!answer) throw this.#unreachable(NO_RELAY);
    return answer as T;
  }

  /** A retry resends the same bytes, which the relay counts as the same write. */
  async bytes(method: string, path: string, call: Call = {}): Promise<Bytes> {
    const body = JSON.stringify(call.body, (_, v) => v instanceof Uint8Array ? toBase64(v) : v);
    const [delays, started] = [[...DELAYS], now()];
    const sending = (body?.length ?? 0) / SLOWEST_BYTES_PER_SECOND;
    let { hold = 0 } = call, unsure = false;
    const time = { deadline: started + CALL_SECONDS + hold + sending };
    while (true) {
      try {
        return await this.#send(method, path, body, { ...call, hold }, time);
      } catch (error) {
        const undone = error instanceof TurnedAway;
        const passing = undone || refused(error, "unreachable", "unavailable");
        unsure ||= passing && !undone && method !== "GET";
        // Proxies cut and count held requests. One that is not held shows whether the relay is
        // there, and the caller then waits anew.
        const polled = started + Math.min(hold, POLL_SECONDS) - now();
        const seconds = Math.max(askedPause(error) + (delays.shift() ?? Infinity), polled);
        hold = 0;
        const hopeless = now() + seconds >= time.deadline || (call.once && unsure);
        if (!passing || hopeless || call.signal?.aborted) {
          // A conflict shows that other bytes got there, which settles every try.
          throw unsure && !refused(error, "conflict") ? maybeDone(error) : error;
        }
        await pause(seconds, call.signal);
      }
    }
  }

  /** Each byte that comes moves the deadline on. */
  async #send(
    method: string,
    path: string,
    body: string | undefined,
    { token, signal, hold }: Call,
    time: { deadline: number },
  ) {
    const headers = new Headers(body ? { "content-type": "application/json" } : {});
    if (token) headers.set("authorization", `Bearer ${token}`);
    const late = new AbortController(), chunks: Bytes[] = [];
    signal = AbortSignal.any([late.signal, ...signal ? [signal] : []]);
    const giveUpIn = (seconds: number) =>
      setTimeout(() => late.abort(), Math.max(seconds, 0) * 1000);
    // After a laptop's sleep a held request never ends, and there must be time to ask again.
    let response, timer = giveUpIn(hold ? hold + SILENCE_SECONDS : time.deadline - now());
    try {
      const request = { method, headers, body, signal, cache: "no-store" } as const;
      response = await fetch(`${this.url}/api/${path}${hold ? `&wait=${hold}` : ""}`, request);
      const reader = response.body?.getReader();
      for (let chunk; (chunk = (await reader?.read())?.value);) {
        chunks.push(chunk);
        time.deadline += chunk.length / SLOWEST_BYTES_PER_SECOND;
        clearTimeout(timer);
        timer = giveUpIn(time.deadline - now());
      }
    } catch {
      throw this.#unreachable(late.signal.aborted ? "no whole answer came in time" : "");
    } finally {
      clearTimeout(timer);
    }
    const bytes = new Uint8Array(await new Blob(chunks).arrayBuffer());
    if (response.ok) {
      // A network's sign-in page says 200 to anything, a DELETE included.
      if (!response.headers.get("content-type")?.startsWith("text/html")) return bytes;
      throw this.#unreachable(NO_RELAY);
    }
    const { status, reason, message, ...details } = parsed(bytes) ?? {};
    if (status !== "refused") throw this.#fromProxy(response);
    if (reason === "too_slow") throw new TurnedAway("unreachable", String(message));
    const hadNoRoom = reason === "unavailable" && "retryAfter" in details;
    throw new (hadNoRoom ? TurnedAway : Refusal)(String(reason), String(message), details);
  }

  #fromProxy({ status, headers }: Response): Refusal {
    const proxy = `A proxy before the relay at ${this.url}`;
    if (status === 413) {
      return new Refusal("too_large", `${proxy} refuses this size. Ask its operator.`);
    }
    const details = retryAfter(headers);
    if (status === 429) {
      const message = `${proxy} is limiting requests (HTTP 429). Wait, then try again.`;
      return new TurnedAway("rate_limited", message, details);
    }
    const who = status === 500 ? "it or a proxy before it" : "a proxy before it";
    const { reason, message } = this.#unreachable(`${who} answered HTTP ${status}`);
    return new (TURNED_AWAY.includes(status) ? TurnedAway : Refusal)(reason, message, details);
  }

  #unreachable(cause: string): Refusal {
    return new Refusal(
      "unreachable",
      `The relay at ${this.url} cannot be reached${cause && `: ${cause}`}. ` +
        "Check your connection, then try again.",
    );
  }
}

/** RFC 9110 allows seconds or a date. A date is taken against the sender's own clock. */
function retryAfter(headers: Headers): { retryAfter?: number } {
  const asked = headers.get("retry-after") || "none";
  const sent = Date.parse(headers.get("date") ?? "") || Date.now();
  const seconds = /^[\d.]+$/.test(asked) ? Number(asked) : (Date.parse(asked) - sent) / 1000;
  return seconds >= 0 ? { retryAfter: Math.ceil(seconds) } : {};
}

/** The relay that served this page, under whatever path: the page reaches no other. */
export const relay = new Relay(new URL("..", import.meta.url).href.slice(0, -1));

function parsed(bytes: Bytes): Json | null {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return null;
  }
}
