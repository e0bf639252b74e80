/** Times as people say them. */

import { signal } from "@preact/signals";

const UNITS = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]] as const;

const tick = signal(0);
setInterval(() => tick.value++, 30_000);

/** Read while rendering, this keeps the text fresh. */
export function now(): number {
  tick.value;
  return Date.now();
}

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

export function span(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => milliseconds >= size * 1.5) ?? UNITS[2];
  return counted(Math.max(1, Math.round(milliseconds / size)), unit);
}

export function ago(time: number): string {
  return now() - time < 60_000 ? "just now" : `${span(now() - time)} ago`;
}

export function timeLeft(expiresAt: number | null): string {
  if (expiresAt === null) return "Never expires";
  return expiresAt > now() ? `Expires in ${span(expiresAt - now())}` : "Expired";
}
