/** Waiting on the relay for news. */

import type { Refusal } from "../core/refusal.ts";

const LONGEST_PAUSE = 15_000;

/**
 * Runs a long poll, and cuts it short when the tab is hidden. A browser has six connections to a
 * host, so a tab that nobody looks at holds none: there this only waits until it is shown again.
 */
export async function whileShown(closed: AbortSignal, poll: (stop: AbortSignal) => Promise<void>) {
  const flipped = new AbortController();
  const stop = AbortSignal.any([closed, flipped.signal]);
  document.addEventListener("visibilitychange", () => flipped.abort(), { signal: stop });
  try {
    await (document.hidden ? soonest(stop) : poll(stop));
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    flipped.abort();
  }
}

/** Longer after each failure in a row, and as long as the relay asks. */
export function pauseAfter(refusal: Refusal, failures: number, closed: AbortSignal): Promise<void> {
  const asked = Number(refusal.details.retryAfter ?? 0) * 1000;
  const pause = Math.min(500 * 2 ** failures, LONGEST_PAUSE);
  return soonest(AbortSignal.timeout(Math.max(pause, asked)), closed);
}

function soonest(...signals: AbortSignal[]): Promise<void> {
  return new Promise((resolve) => {
    for (const each of signals) each.addEventListener("abort", () => resolve(), { once: true });
  });
}
