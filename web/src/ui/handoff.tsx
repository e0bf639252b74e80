/** The screen of one handoff. */

import "./loaded.ts";
import { useSignalEffect } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { HOSTED_CAVEAT, PASSING } from "spec/constants/page.ts";
import { relay } from "../client/relay.ts";
import type { Workspace } from "../client/workspace.ts";
import { conversationOf } from "../core/conversation-parts.ts";
import { accessOf, urlOf } from "../core/links.ts";
import { asRefusal, Refusal } from "../core/refusal.ts";
import { AgentPanel } from "./agent-panel.tsx";
import { Byline, Standing } from "./byline.tsx";
import { Button, CopyButton, Icon, Notice, useLoaded } from "./controls.tsx";
import { BrokenSeal, Failure } from "./failure.tsx";
import { Lazy, loadDraft } from "./features.tsx";
import { addressOf, askedVersion, opening } from "./opening.ts";
import { follow, navigate } from "./router.ts";
import { Objective, Sections } from "./sections.tsx";
import { AsMarkdown, Exports, Lifetime, Sharing } from "./sharing.tsx";
import { Tabs } from "./tabs.tsx";
import { timeLeft } from "./time.ts";
import { AsTyped } from "./typed.tsx";

const loadHistory = () => import("./history.tsx");
const loadConversation = () => import("./conversation.tsx");

export function HandoffScreen() {
  if (!opening.value) return null;
  const { id, exposed, workspace, refusal } = opening.value;
  const ending = workspace?.trouble.value;
  return (
    <>
      {exposed && (
        <Notice tone="warning" title="This link's key reached the relay">
          <p>
            Something moved the key out from behind the “#”, so your browser sent it with the
            request. Onward's relay does not log it, but a proxy in front of it might. If the
            content is sensitive, have its owner replace the link.
          </p>
        </Notice>
      )}
      {refusal && <Failure id={id} refusal={refusal} />}
      {workspace && (ending?.reason === "gone"
        ? <Gone workspace={workspace} refusal={ending} />
        : <Open key={workspace} workspace={workspace} />)}
      {!refusal && !workspace && <p class="muted opening" role="status">Decrypting…</p>}
    </>
  );
}

function Open({ workspace }: { workspace: Workspace }) {
  const { draft, keys } = workspace;
  const canEdit = keys.allows("edit");
  const version = askedVersion.value;
  // In the history's state, so that a reload and Back come to the same tab.
  const [, redraw] = useState({});
  const tab: string = history.state?.tab ?? "read";
  const go = (name: string, to = 0) => {
    const state = { ...history.state, tab: name };
    if (to === version) history.replaceState(state, "");
    else navigate(addressOf(keys, to), false, state);
    redraw({});
  };
  // An earlier version stays open beside its own conversation.
  const change = (name: string) => go(name, ["read", "conversation"].includes(name) ? version : 0);
  const asked = useVersion(workspace, version);
  const old = asked.value;
  // After the first paint, so that checking a long history does not delay the reading.
  useEffect(() => void workspace.follow(), []);
  // A task's packet points to one version.
  useLayoutEffect(() => {
    const { version: pointed, ...state } = history.state ?? {};
    if (!pointed) return;
    history.replaceState(state, "");
    if (pointed !== latest.entry.seq) navigate(addressOf(keys, pointed), true);
  }, []);
  useAgentEdits(workspace, () => tab === "read" && !version && go("draft"));

  const latest = workspace.latest.value;
  const shown = old ?? latest;
  const [broken, trouble] = [workspace.broken.value, workspace.trouble.value];
  // The board that led here.
  const back = history.state?.back;
  const edits = draft.changes.value.length;
  const hasConversation = conversationOf(shown.state).length > 0;
  const stoppedAt = workspace.history.value?.slice(0, shown.entry.seq)
    .findLast(({ head }) => head.changed.includes("stop"))?.seq;
  const tabs = [
    { name: "read", label: "Handoff" },
    ...hasConversation ? [{ name: "conversation", label: "Conversation" }] : [],
    ...canEdit ? [{ name: "draft", label: "Draft", count: edits, urgent: true }] : [],
    { name: "history", label: "History", count: latest.entry.seq },
  ];
  return (
    <div class="with-actions">
      <div class="stack">
        {back && (
          <a href={back.url} onClick={follow}>
            ← <bdi>{back.name}</bdi>
          </a>
        )}
        {broken && <BrokenSeal refusal={broken} id={keys.id} />}
        {trouble && (
          <Notice tone="warning" title={trouble.message}>
            <p>
              You see the last version that arrived. {edits > 0 && "Your draft is kept. "}
              {PASSING.includes(trouble.reason) && "The page keeps trying."}
            </p>
          </Notice>
        )}
        <header class="stack tight">
          <Objective state={shown.state} />
          <div class="row meta">
            <span class={broken ? "tag seal broken" : "tag seal"} title={SEAL}>
              <Icon name={broken ? "alert" : "seal"} />
              {broken ? "Seal broken" : (
                <span>
                  Seal <code>{shown.entry.seal}</code> holds
                </span>
              )}
            </span>
            <span>
              Version {shown.entry.seq} by <Byline entry={shown.entry} />
            </span>
            <span class="row">
              <Icon name="clock" />
              {timeLeft(workspace.info.value.expiresAt)}
            </span>
            {!canEdit && (
              <span class="row">
                <Icon name="eye" />View only
              </span>
            )}
          </div>
          {shown.entry.head.origin === "hosted" && <small>{HOSTED_CAVEAT}</small>}
          <Standing shown={shown} history={workspace.history.value} />
          <CopyButton class="when-narrow" text={urlOf({ relay: relay.url, keys })}>
            Copy link that can {accessOf(keys)}
          </CopyButton>
        </header>
        <Tabs tabs={tabs} current={tab} onChange={change}>
          {tab === "history"
            ? (
              <Lazy key={tab} load={loadHistory}>
                {({ History }) => (
                  <History
                    workspace={workspace}
                    onOpen={(n) => go("read", n)}
                  />
                )}
              </Lazy>
            )
            : tab === "draft" && canEdit
            ? (
              <Lazy key={tab} load={loadDraft}>
                {({ DraftPanel }) => <DraftPanel workspace={workspace} onDone={() => go("read")} />}
              </Lazy>
            )
            : version && !old
            ? <Unopened version={version} refusal={asked.refusal} onDone={() => go(tab)} />
            : (
              <div class="stack">
                {shown.entry.seq < latest.entry.seq && (
                  <Earlier
                    workspace={workspace}
                    version={shown.entry.seq}
                    onDone={() => go(tab)}
                  />
                )}
                {tab === "conversation" && hasConversation
                  ? (
                    <Lazy load={loadConversation}>
                      {({ Conversation }) => <Conversation workspace={workspace} shown={shown} />}
                    </Lazy>
                  )
                  : (
                    <Sections
                      state={shown.state}
                      stoppedAt={stoppedAt === shown.entry.seq ? undefined : stoppedAt}
                      attachment={(hash) => workspace.guarded((reader) => reader.attachment(hash))}
                    />
                  )}
              </div>
            )}
        </Tabs>
      </div>
      <aside aria-label="Actions">
        <Sharing workspace={workspace} />
        <Exports workspace={workspace} shown={shown} />
        <Lifetime workspace={workspace} />
        <AgentPanel />
      </aside>
    </div>
  );
}

/** Nothing for version 0, and nothing until the one that is asked for has arrived. */
function useVersion(workspace: Workspace, version: number) {
  const { value: loaded } = useLoaded(async () => {
    const read = version ? workspace.guarded((reader) => reader.snapshot(version)) : undefined;
    const outcome = await read?.catch(asRefusal);
    return { version, outcome };
  }, [version]);
  const outcome = loaded?.version === version ? loaded.outcome : undefined;
  return outcome instanceof Refusal ? { refusal: outcome } : { value: outcome };
}

function Unopened(props: { version: number; refusal?: Refusal; onDone(): void }) {
  if (!props.refusal) return <p class="muted" role="status">Opening version {props.version}…</p>;
  return (
    <Notice tone="danger" title={props.refusal.message}>
      <div class="row">
        <Button action={props.onDone}>Back to the latest</Button>
      </div>
    </Notice>
  );
}

/** It ended while it was open. Nothing that needs the relay is offered any more. */
function Gone({ workspace, refusal }: { workspace: Workspace; refusal: Refusal }) {
  const shown = workspace.latest.value;
  return (
    <>
      <Failure id={workspace.keys.id} refusal={refusal} />
      <details class="narrow last-seen">
        <summary>Version {shown.entry.seq}, which only this tab still holds</summary>
        <div class="stack">
          <div class="row">
            <AsMarkdown workspace={workspace} shown={shown} />
          </div>
          {shown.state.objective && <AsTyped text={shown.state.objective} />}
          <Sections state={shown.state} attachment={() => Promise.reject(refusal)} />
        </div>
      </details>
    </>
  );
}

function Earlier(props: { workspace: Workspace; version: number; onDone(): void }) {
  const { workspace: { keys, latest }, version, onDone } = props;
  return (
    <Notice title={`This is version ${version} of ${latest.value.entry.seq}`}>
      <div class="row">
        <Button action={onDone}>Back to the latest</Button>
        {keys.allows("edit") && (
          <Lazy load={loadHistory}>{({ Restore }) => <Restore {...props} />}</Lazy>
        )}
      </div>
    </Notice>
  );
}

const SEAL = "This version is as a holder of the edit link signed it. " +
  "Equal seals mean the same content and the same history.";

/** Calls `listener` when the agent edits a place in the draft that it had not edited. */
function useAgentEdits({ draft }: Workspace, listener: () => void): void {
  const count = () => draft.record.value?.edited.agent.length ?? 0;
  const last = useRef({ count: count(), listener });
  last.current.listener = listener;
  useSignalEffect(() => {
    if (count() > last.current.count) last.current.listener();
    last.current.count = count();
  });
}
