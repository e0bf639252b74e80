/** My other devices' handoffs that are not on this relay: on another, or on a machine's own. */

import { computed } from "@preact/signals";
import { ends, own } from "../client/mine.ts";
import { has, names } from "./core/roster.ts";
import { isRemoved, type Visit, visits } from "./storage.ts";

/** `on` names the devices that list this version. */
export type Elsewhere = Visit["elsewhere"][number] & { on: string[] };

const [heard, ended] = [visits.live(), ends.live()];

/** Each at the latest version that any device lists. Null until that has been read. */
export const elsewhere = computed((): Elsewhere[] | null => {
  if (!heard.value || own.value === undefined) return null;
  if (!own.value || isRemoved(own.value)) return [];
  const [{ roster }, found] = [own.value, new Map<string, Elsewhere>()];
  const called = names(roster);
  for (const { key, elsewhere: items } of heard.value.filter(({ key }) => has(roster, key))) {
    for (const item of items.filter(({ expiresAt }) => (expiresAt ?? Infinity) > Date.now())) {
      const old = found.get(item.reference);
      if (old?.hash === item.hash) old.on.push(called.get(key)!);
      else if (!old || old.version < item.version) {
        found.set(item.reference, { ...item, on: [called.get(key)!] });
      }
    }
  }
  for (const { reference } of ended.value?.[0] ?? []) found.delete(reference);
  // A list gives no time of writing, but the later a handoff was written, the later it expires.
  return [...found.values()].sort((a, b) => (b.expiresAt ?? 0) - (a.expiresAt ?? 0));
});
