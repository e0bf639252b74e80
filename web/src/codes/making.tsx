/** Making a code, from typed text or from a handoff's current version. */

import "../ui/loaded.ts";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { DEFAULT_MINUTES } from "spec/constants/page.ts";
import type { Snapshot } from "../client/handoffs.ts";
import { relay } from "../client/relay.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import { renderPrintout } from "../core/render.ts";
import { titleOf } from "../core/state.ts";
import { Button, CopyButton, Dialog, Notice, Problem } from "../ui/controls.tsx";
import { CreateToken } from "../ui/create-token.tsx";
import { timeLeft } from "../ui/time.ts";
import { type Made, put, type Text } from "./client.ts";
import { LiveCodes, revokeMade, spelled } from "./live.tsx";

const SPANS = new Map([[10, "10 minutes"], [60, "1 hour"], [480, "8 hours"], [1440, "24 hours"]]);

export function NoSecrets() {
  return (
    <small>
      A code is no place for secrets: the relay sees its text, and whoever has the code can read it.
      For secrets, use a <a href={`${relay.url}/c`}>paired channel</a>.
    </small>
  );
}

/** `children` are the fields that `text` comes from. */
export function Maker({ text, children }: { text: Text; children: ComponentChildren }) {
  const id = useId();
  const [terms, setTerms] = useState({ minutes: DEFAULT_MINUTES, once: true });
  const [made, setMade] = useState<Made | null>(null);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const make = async () => {
    try {
      setMade(await put(text, terms));
      setRefusal(null);
    } catch (error) {
      setRefusal(asRefusal(error));
    }
  };
  if (made) return <Shown made={made} onDone={() => setMade(null)} />;
  return (
    <>
      {children}
      <div class="row">
        <label for={id}>Expires after</label>
        <select
          id={id}
          value={terms.minutes}
          onChange={(event) => setTerms({ ...terms, minutes: Number(event.currentTarget.value) })}
        >
          {[...SPANS].map(([value, label]) => <option key={value} value={value}>{label}</option>)}
        </select>
        <label class="row">
          <input
            type="checkbox"
            checked={terms.once}
            onChange={(event) => setTerms({ ...terms, once: event.currentTarget.checked })}
          />
          Delete after one read
        </label>
      </div>
      <NoSecrets />
      {refusal && <Problem refusal={refusal} />}
      {refusal?.reason === "unauthorized" && <CreateToken />}
      <div class="row">
        <Button class="primary" action={make}>Make the code</Button>
      </div>
      <LiveCodes bare />
    </>
  );
}

function Shown({ made, onDone }: { made: Made; onDone(): void }) {
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  // The button that had the focus is gone.
  const code = useRef<HTMLOutputElement>(null);
  useLayoutEffect(() => code.current!.focus(), []);
  const remove = () => revokeMade(made).then(onDone, (error) => setRefusal(asRefusal(error)));
  return (
    <>
      <output ref={code} tabIndex={-1} class="one-shot" aria-label="The code" translate={false}>
        {spelled(made.code)}
      </output>
      <p class="copyable">{made.url}</p>
      <p>
        {timeLeft(made.expiresAt)}. It can be read{" "}
        {made.once ? "once" : "any number of times"}. Until then the home page lists it, and can
        revoke it.
      </p>
      {made.warnings.map((warning) => <Notice key={warning} tone="warning" title={warning} />)}
      <NoSecrets />
      {refusal && <Problem refusal={refusal} />}
      <div class="row">
        <CopyButton class="primary" text={made.url}>Copy its link</CopyButton>
        <CopyButton text={made.revokeKey}>Copy its revoke key</CopyButton>
        <Button class="risky" action={remove}>Revoke the code</Button>
        <Button class="quiet" action={onDone}>Make another</Button>
      </div>
    </>
  );
}

export function FromHandoff({ latest, onClose }: { latest: Snapshot; onClose(): void }) {
  const { entry, state } = latest;
  const text = renderPrintout(entry, state);
  return (
    <Dialog title="This handoff as a code" onClose={onClose}>
      <Maker text={{ text, label: titleOf(state) }}>
        <p>
          The code holds a copy of version {entry.seq}{" "}
          as Markdown, for an agent that cannot open the link. It holds no key, and later versions
          do not reach it.
        </p>
      </Maker>
    </Dialog>
  );
}
