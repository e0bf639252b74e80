/** The relay's HTTP API. Only tokens and ciphertext pass through here. */

import { type Bytes, fromBase64, toBase64 } from "../core/bytes.ts";
import type { Sealed, Stored } from "../core/entry.ts";
import type { Level } from "../core/keys.ts";
import { maybeDone, Refusal, refused } from "../core/refusal.ts";
import type { Json } from "../core/text.ts";

const RETRY_DELAYS = [200, 800];
// Long enough for the largest entry on a slow line, and for the longest wait.
const TIMEOUT = 120_000;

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
    const given = Object.entries(range).filter(([, value]) => value !== undefined);
    const path = `logs/${id}?${new URLSearchParams(given)}`;
    const page = await this.json<LogInfo & { entries: Json[] }>("GET", path, { token, signal });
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
    if (!answer) throw this.#unreachable("did not answer as a relay does");
    return answer as T;
  }

  /** A retry resends the same bytes, which the relay counts as the same write. */
  async bytes(method: string, path: string, call: Call = {}): Promise<Bytes> {
    const body = JSON.stringify(call.body, (_, v) => v instanceof Uint8Array ? toBase64(v) : v);
    const delays = call.once ? [] : [...RETRY_DELAYS];
    let unsure = false;
    while (true) {
      try {
        return await this.#send(method, path, body, call);
      } catch (error) {
        const passing = refused(error, "unreachable", "unavailable");
        unsure ||= passing && method !== "GET";
        if (!passing || !delays.length || call.signal?.aborted) {
          // A conflict shows that other bytes got there, which settles every try.
          throw unsure && !refused(error, "conflict") ? maybeDone(error) : error;
        }
        await new Promise((resolve) => setTimeout(resolve, delays.shift()));
      }
    }
  }

  async #send(method: string, path: string, body: string | undefined, { token, signal }: Call) {
    const headers = new Headers(body ? { "content-type": "application/json" } : {});
    if (token) headers.set("authorization", `Bearer ${token}`);
    signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT), ...signal ? [signal] : []]);
    let response, bytes;
    try {
      const request = { method, headers, body, signal, cache: "no-store" } as const;
      response = await fetch(`${this.url}/api/${path}`, request);
      bytes = new Uint8Array(await response.arrayBuffer());
    } catch {
      throw this.#unreachable("cannot be reached");
    }
    if (response.ok) return bytes;
    const { status, reason, message, ...details } = parsed(bytes) ?? {};
    if (status === "refused") throw new Refusal(String(reason), String(message), details);
    throw this.#unreachable(`answered with HTTP status ${response.status}`);
  }

  #unreachable(what: string): Refusal {
    return new Refusal(
      "unreachable",
      `The relay at ${this.url} ${what}. Check your connection, then try again.`,
    );
  }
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
