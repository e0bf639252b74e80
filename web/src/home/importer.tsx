/** A note or an export on its way into the form for a new handoff. */

import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { newDraft } from "../client/draft.ts";
import { newState } from "../core/operations.ts";
import { Button, Dialog, fetched, Notice, tell } from "../ui/controls.tsx";

const imported = signal<{ remarks: string[] } | null>(null);
const answer = signal<((replace: boolean) => void) | null>(null);

/** False if the person keeps what is in the form instead. */
export async function importNote(source: File | string): Promise<boolean> {
  const { readDocument } = await fetched(import("./importing.ts"));
  const { state: given, attachments = [], remarks = [], carried } = await readDocument(source);
  const state = newState(given, carried);
  if (newDraft.changes.value.length) {
    answer.value?.(false);
    const replace = await new Promise<boolean>((resolve) => answer.value = resolve);
    if (!replace) return false;
  }
  await newDraft.edit("person", state, { attachments });
  imported.value = { remarks };
  tell("Imported. Check the fields, then create the handoff.");
  return true;
}

/** The form's heading, where an import takes the person, and what there is to say about it. */
export function Imported() {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    if (imported.value) heading.current!.focus({ preventScroll: true });
  }, [imported.value]);
  // Not before the box has emptied, which on a phone moves the form up.
  useEffect(() => {
    if (imported.value) heading.current!.parentElement!.scrollIntoView({ block: "nearest" });
  }, [imported.value]);
  const give = (replace: boolean) => {
    answer.value?.(replace);
    answer.value = null;
  };
  useLayoutEffect(() => () => {
    give(false);
    imported.value = null;
  }, []);
  return (
    <>
      <h2 ref={heading} tabIndex={-1}>New handoff</h2>
      {newDraft.record.value &&
        imported.value?.remarks.map((remark) => <Notice key={remark} title={remark} />)}
      {answer.value && (
        <Dialog title="Replace what is in the form?" onClose={() => give(false)}>
          <p>The import takes the place of every field.</p>
          <div class="row end">
            <Button action={() => give(false)}>Cancel</Button>
            <Button class="primary" action={() => give(true)}>Replace</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
