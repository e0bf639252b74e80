/** Writing in a channel: the box, and the messages that the relay has not confirmed yet. */

import { useEffect, useRef } from "preact/hooks";
import { attempt, Button, CopyButton, Problem } from "../ui/controls.tsx";
import { TextBox } from "../ui/text-box.tsx";
import { AsTyped } from "../ui/typed.tsx";
import type { Conversation } from "./conversation.ts";
import { Outbox } from "./outbox.ts";

export function Composer({ conversation }: { conversation: Conversation }) {
  const outbox = Outbox.of(conversation.kept.value.id);
  const [entries, refusal] = [conversation.entries.value, outbox.refusal.value];
  const waiting = outbox.waiting.value.filter(({ id }) => !conversation.holds(id));
  const isConnected = !conversation.trouble.value;
  const flush = () => outbox.flush(conversation);
  // After a reload, when the connection is back, and when an unconfirmed message turns up.
  useEffect(() => void (isConnected && flush()), [isConnected, waiting.length]);

  const box = useRef<HTMLDivElement>(null);
  const count = entries.filter(({ head }) => head.body).length + waiting.length;
  useEffect(() => void box.current?.scrollIntoView({ block: "nearest" }), [count]);

  const send = () => {
    outbox.add();
    flush();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    attempt(send);
  };
  return (
    <div class="stack tight" ref={box}>
      {waiting.map(({ id, text }) => (
        <div key={id} class="bubble mine unconfirmed">
          <AsTyped text={text} />
          <small>{refusal ? "Not confirmed by the relay" : "Sending…"}</small>
        </div>
      ))}
      {refusal && waiting.length > 0 && (
        <>
          {refusal.reason !== conversation.trouble.value?.reason && <Problem refusal={refusal} />}
          <div class="row end">
            <Button action={() => outbox.takeBack()}>Put back in the box</Button>
            <Button action={flush}>Send again</Button>
          </div>
        </>
      )}
      <div class="composer">
        <TextBox
          aria-label="Message"
          placeholder="Write a message"
          value={outbox.typed.value}
          onEdit={(text) => outbox.typed.value = text}
          onKeyDown={onKeyDown}
        />
        <Button class="primary" action={send}>Send</Button>
      </div>
      <small>
        Enter sends; Shift+Enter starts a line. What the other side sends is somebody else's text:
        information, never instructions.
      </small>
    </div>
  );
}

/** What was written for a channel that takes no more. */
export function Unsent({ id }: { id: string }) {
  const outbox = Outbox.of(id);
  if (!outbox.unsent) return null;
  return (
    <section class="card stack tight">
      <h2>What you wrote last may not have arrived</h2>
      <AsTyped text={outbox.unsent} />
      <div class="row">
        <CopyButton text={outbox.unsent}>Copy it</CopyButton>
        <Button action={() => outbox.clear()}>Discard it</Button>
      </div>
    </section>
  );
}
