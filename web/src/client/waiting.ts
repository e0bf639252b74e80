/** Waiting on the relay for news, by the rule in Python's `core.retries`. */

import { FIRST_PAUSE, LONGEST_ASKED_PAUSE, LONGEST_PAUSE } from "spec/constants/page.ts";
import type { Refusal } from "../core/refusal.ts";

/**
 * Runs a long poll, and cuts it short when the tab is hidden. A browser has six connections to a
 * host, so a tab that nobody looks at holds none: there this only waits until it is shown again.
 */
export async function whileShown(closed: AbortSignal, poll: (stop: AbortSignal) => Promise<void>) {
  const flipped = new AbortController();
  const stop = AbortSignal.any([closed, flipped.signal]);
  document.addEventListener("visibilitychange", () => flipped.abort(), { signal: stop });
  try {
    await (document.hidden ? aborted(stop) : poll(stop));
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    flipped.abort();
  }
}

/** How many seconds the relay or its proxy asked to be left alone. */
export function askedPause(error: unknown): number {
  const asked = Number((error as Refusal)?.details?.retryAfter) || 0;
  return Math.min(Math.max(asked, 0), LONGEST_ASKED_PAUSE);
}

/** Longer after each failure in a row, and as long as was asked. */
export function pauseAfter(refusal: Refusal, failures: number, closed: AbortSignal): Promise<void> {
  const usual = Math.min(FIRST_PAUSE * 2 ** failures, LONGEST_PAUSE);
  return pause(askedPause(refusal) + usual * (1 + Math.random()) / 2, closed);
}

/** It ends early when the network comes back. */
export function pause(seconds: number, closed?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      removeEventListener("online", end);
      closed?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, seconds * 1000);
    addEventListener("online", end);
    closed?.addEventListener("abort", end);
  });
}

function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
}
