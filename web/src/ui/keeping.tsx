/** Keys that only this browser has. It is asked to keep them, and the person is told if it may not. */

import { computed, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { own } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { Shelf } from "../client/storage.ts";
import type { Seat } from "../spaces/storage.ts";
import { Button, Icon, tell } from "./controls.tsx";
import { follow } from "./router.ts";

// Not the shelf of spaces/storage.ts, which would bring the whole fold into the first load.
const seats = new Shelf<Seat>("space").live();
export const mySeats = computed(() => seats.value?.filter(({ pending }) => !pending) ?? []);

/** Null until the browser has been asked. */
const promised = signal<boolean | null>(null);

async function ask(): Promise<void> {
  try {
    if (await navigator.storage.persisted()) return void (promised.value = true);
    // Firefox asks the person, who may never answer.
    promised.value = false;
    promised.value = await navigator.storage.persist();
  } catch {
    promised.value = false;
  }
}

async function askAgain(): Promise<void> {
  await ask();
  tell(promised.value ? "This browser will keep your keys" : "This browser still refuses");
}

/** Show it only where there is such a key: asking can bring up a prompt. */
export function Keeping() {
  useEffect(() => void (promised.value === null && ask()), []);
  if (promised.value !== false) return null;
  const { roster, key = "", syncedAt } = own.value ?? {};
  const isCovered = !!syncedAt && !roster!.ended.includes(key) &&
    roster!.cards.some(({ kind }) => kind === "recovery");
  return (
    <details class="keeping">
      <summary>
        <Icon name="alert" />This browser may erase your keys
      </summary>
      <div class="stack tight">
        <p>
          It has not agreed to keep this page's storage. Safari may erase it after seven days of use
          without a visit here, and any browser may when its disk is full.
        </p>
        <p>
          {isCovered
            ? "Your recovery phrase brings back the handoffs and spaces that have been synced."
            : "Your links would still work. But unless another of your devices has them, nobody " +
              "could revoke or replace the ones that you made here, and your spaces would need a " +
              "new invitation."}
        </p>
        <p>A browser may agree once you bookmark or install the page.</p>
        <div class="row">
          {!isCovered && (
            <a class="button primary" href={`${relay.url}/d#recovery`} onClick={follow}>
              Make a recovery phrase
            </a>
          )}
          <Button action={askAgain}>Ask the browser again</Button>
        </div>
      </div>
    </details>
  );
}
