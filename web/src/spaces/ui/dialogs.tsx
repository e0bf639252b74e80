/** Forms in dialogs. One with something typed in it asks before it closes, and outlasts a reload. */

import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { warnOf } from "../../client/warnings.ts";
import { type Json, same } from "../../core/text.ts";
import { Dialog, tell } from "../../ui/controls.tsx";
import type { Space } from "../space.ts";
import { Form, type Values } from "./form.tsx";
import { keep, recall } from "./kept.ts";
import { focusHeading } from "./place.ts";

const triedIn = (keptAs: string) => `${keptAs} tried`;

interface OpenerProps {
  space: Space;
  /** Tells this form from the space's others. */
  id: string;
  label: ComponentChildren;
  title: string;
  class?: string;
  "aria-label"?: string;
  /** Hides the button. A form that is open stays, with what was typed in it. */
  withdrawn?: boolean;
  children(keptAs: string, close: () => void): ComponentChildren;
}

/** A button that opens a dialog, whose form keeps its values under `keptAs`. */
export function Opener({ space, id, label, title, withdrawn, children, ...look }: OpenerProps) {
  const keptAs = `${space.seat.id} ${id}`;
  const [open, setOpen] = useState(() => recall(keptAs) !== undefined);
  const [asking, setAsking] = useState(false);
  const inside = useRef<HTMLDivElement>(null);
  const close = () => {
    keep(keptAs, undefined);
    setAsking(false);
    setOpen(false);
  };
  const begin = () => {
    keep(triedIn(keptAs), undefined);
    setOpen(true);
  };
  // A step that is taken withdraws its button, which can then not take the focus back.
  useEffect(() => open ? () => void setTimeout(focusHeading) : undefined, [open]);
  const leave = () => {
    const dialog = inside.current?.closest("dialog");
    if (!dialog) return;
    if (recall(keptAs) === undefined) return close();
    // Escape and a phone's Back have closed it already, and cannot always be prevented.
    if (!dialog.open) dialog.showModal();
    setAsking(true);
  };
  return (
    <>
      {!withdrawn && <button type="button" onClick={begin} {...look}>{label}</button>}
      {open && (
        <Dialog title={title} onClose={leave}>
          {asking && <Discarding discard={close} stay={() => setAsking(false)} />}
          <div ref={inside}>{children(keptAs, close)}</div>
        </Dialog>
      )}
    </>
  );
}

function Discarding({ discard, stay }: { discard(): void; stay(): void }) {
  const safe = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => safe.current!.focus(), []);
  const resume = () => {
    safe.current!.closest("dialog")!.querySelector<HTMLElement>("[name]:not([type=hidden])")
      ?.focus();
    stay();
  };
  return (
    <div class="discarding row spread" role="alert">
      <strong>Discard what you typed?</strong>
      <div class="row">
        <button ref={safe} type="button" onClick={resume}>Keep writing</button>
        <button type="button" class="destructive" onClick={discard}>Discard</button>
      </div>
    </div>
  );
}

interface StepProps extends Omit<OpenerProps, "label" | "children"> {
  verb: string;
  /** The event that the form's values make. */
  event(values: Values): Json | Promise<Json>;
  children?: ComponentChildren;
}

/** A button that opens a form, which appends one event. */
export function StepButton({ verb, event, children, ...opener }: StepProps) {
  const send = async (values: Values, keptAs: string, close: () => void) => {
    // A second try sends the same event, in case only the first one's reply was lost.
    const triedAs = triedIn(keptAs);
    let tried = recall<{ values: Values; event: Json }>(triedAs);
    if (!tried || !same(values, tried.values)) tried = { values, event: await event(values) };
    keep(triedAs, tried);
    const outcome = await opener.space.write(tried.event);
    keep(triedAs, undefined);
    close();
    tell(outcome === "late" ? "Your claim had ended, so this is kept as a late result" : "Done");
    await warnOf(values);
  };
  return (
    <Opener label={verb} {...opener}>
      {(keptAs, close) => (
        <Form
          verb={verb}
          keptAs={keptAs}
          action={(values) => send(values, keptAs, close)}
        >
          {children}
        </Form>
      )}
    </Opener>
  );
}
