/** Under a link that is gone: whether one of my devices ended it, and what took its place. */

import "../../ui/loaded.ts";
import { useEffect } from "preact/hooks";
import { keyring } from "../../client/keyring.ts";
import { ends, referenceOf } from "../../client/mine.ts";
import { Button, Notice, useLoaded } from "../../ui/controls.tsx";
import { show } from "../../ui/opening.ts";
import { sync } from "../exchange.ts";

const [ended, known] = [ends.live(), keyring.live()];

/** A link can have been replaced more than once. */
async function successorOf(id: string): Promise<string | undefined> {
  const next = new Map(ended.value?.[0]?.map(({ reference, next }) => [reference, next]));
  let last = await referenceOf(id);
  if (!next.has(last)) return;
  for (let steps = next.size; steps && next.has(last); steps--) last = next.get(last)!;
  for (const each of known.value ?? []) {
    if (!each.gone && await referenceOf(each.id) === last) return each.id;
  }
}

export function Successor({ id }: { id: string }) {
  useEffect(() => void sync(), []);
  const { value } = useLoaded(() => successorOf(id), [id, ended.value, known.value]);
  if (!value) return null;
  return (
    <Notice title="One of your devices replaced this link">
      <div class="row">
        <Button class="primary" action={() => show(value)}>Open the new link</Button>
      </div>
    </Notice>
  );
}
