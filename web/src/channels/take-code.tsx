/** A box for a channel's code. */

import { useLayoutEffect, useState } from "preact/hooks";
import { keptInTab } from "../client/tab-storage.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import { Problem } from "../ui/controls.tsx";

const typed = keptInTab("channel code", "");

export function TakeCode({ given, join }: { given: string; join(code: string): Promise<void> }) {
  useLayoutEffect(() => void (given && (typed.value = given)), []);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    try {
      await join(typed.value);
      typed.value = "";
    } catch (error) {
      setRefusal(asRefusal(error));
    }
    setBusy(false);
  };
  return (
    <form class="card stack tight" onSubmit={submit}>
      <h2>Join with a code</h2>
      <div class="composer">
        <input
          type="text"
          aria-label="Nine-letter code"
          placeholder="abc-def-ghj"
          value={typed.value}
          onInput={(event) => typed.value = event.currentTarget.value}
          autocomplete="off"
          autocapitalize="none"
          autocorrect="off"
          spellcheck={false}
        />
        <button type="submit" class={given && "primary"} aria-disabled={busy}>Connect</button>
      </div>
      {refusal && <Problem refusal={refusal} />}
    </form>
  );
}
