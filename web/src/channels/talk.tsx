/** One channel's screen: its code while it waits, then its messages. */

import { useEffect } from "preact/hooks";
import { relay } from "../client/relay.ts";
import { excerpt } from "../core/text.ts";
import { attempt, Button, Confirm, CopyButton, Problem, tell, When } from "../ui/controls.tsx";
import { show } from "../ui/opening.ts";
import { navigate } from "../ui/router.ts";
import { span } from "../ui/time.ts";
import { AsTyped } from "../ui/typed.tsx";
import { Composer, Unsent } from "./composer.tsx";
import type { Conversation } from "./conversation.ts";
import { tallyOf } from "./messages.ts";
import { Outbox } from "./outbox.ts";
import { HostedPeer, ShownCode, useConversation } from "./parts.tsx";
import { type Kept, nameOf } from "./records.ts";

export const toChannels = () => navigate(`${relay.url}/c`, true);

export function Talk({ kept }: { kept: Kept }) {
  const conversation = useConversation(kept);
  if (!conversation) return null;
  const { entries, trouble, loaded, ended } = conversation;
  const { cap } = conversation.kept.value;
  const last = entries.value.at(-1);
  const peer = excerpt(conversation.peer.value.name) || "the other side";
  const state = !last
    ? "Waiting for the other side to join. You can close this page and come back."
    : last.head.a
    ? `Paired with ${peer}. Messages are encrypted in this page.`
    : "Joined. The other side confirms the key on its next call; you can send already.";
  const close = async () => {
    await conversation.close();
    Outbox.of(kept.id).clear();
    toChannels();
    tell("Closed");
  };
  return (
    <>
      <div class="row spread">
        <h1>Channel {nameOf(kept)}</h1>
        {ended ? <Button action={toChannels}>All channels</Button> : (
          <Confirm
            class="risky"
            question="Close this channel?"
            consequence="It ends for both sides. Its keys and all its messages are deleted, read or not."
            verb="Close for good"
            action={close}
          >
            Close channel
          </Confirm>
        )}
      </div>
      {trouble.value && <Problem refusal={trouble.value} />}
      {ended && <Unsent id={kept.id} />}
      {loaded.value && !ended && (
        <>
          <p class="presence" role="status" data-state={last?.head.a && "registered"}>{state}</p>
          {cap && (
            <small>This relay deletes a channel that goes unused for {span(cap * 1000)}.</small>
          )}
          {conversation.peerHosted && <HostedPeer />}
          {last ? <Messages conversation={conversation} peer={peer} /> : (
            <div class="card">
              <ShownCode kept={kept} />
            </div>
          )}
        </>
      )}
    </>
  );
}

function Messages({ conversation, peer }: { conversation: Conversation; peer: string }) {
  const { id, side } = conversation.kept.value;
  const messages = conversation.entries.value.filter(({ head }) => head.body);
  const { read, sent } = conversation.peer.value;

  useEffect(() => {
    // A failure here shows through `follow`, and the next message tries again.
    const mark = () => document.hidden || conversation.markRead().catch(() => {});
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [sent]);
  return (
    <>
      <div role="log" aria-label="Messages" class="stack tight">
        {!messages.length && <p class="muted">No messages yet.</p>}
        {messages.map((entry) => {
          const [mine, number] = [entry.writer === side, tallyOf(entry, entry.writer).sent];
          return (
            <article key={entry.seq} class={mine ? "bubble mine" : "bubble"}>
              <AsTyped text={entry.text!} />
              <div class="row spread">
                <small>
                  <bdi>{mine ? "You" : peer}</bdi> · <When time={entry.time} />
                  {mine && (number <= read ? " · Read" : " · Not read yet")}
                </small>
                {!mine && (
                  <CopyButton
                    class="bare"
                    aria-label={`Copy message ${number}`}
                    text={entry.text!}
                  />
                )}
              </div>
            </article>
          );
        })}
      </div>
      {conversation.trouble.value?.reason === "tampered"
        ? <Unsent id={id} />
        : <Composer conversation={conversation} />}
    </>
  );
}

/** The joiner's side of a channel that moves a link. */
export function Receiving({ kept }: { kept: Kept }) {
  const conversation = useConversation(kept);
  const moved = conversation?.moved.value;
  useEffect(() => {
    if (moved) attempt(() => (navigate(`${relay.url}/`, true), show(moved)));
  }, [moved]);
  return (
    <>
      <h1>Receiving a link</h1>
      {conversation?.trouble.value && <Problem refusal={conversation.trouble.value} />}
      {conversation && !conversation.ended && (
        <>
          <p class="presence" role="status">
            Waiting for the other device to send it, which it does only while its code is on show.
            The handoff then opens here.
          </p>
          <div class="row">
            <Button action={() => conversation.close().then(toChannels)}>Cancel</Button>
          </div>
        </>
      )}
    </>
  );
}
