/** The home screen: what this is, a form for a new handoff, and the ones that this browser knows. */

import "./loaded.ts";
import { useEffect, useState } from "preact/hooks";
import { changeSettings, settings } from "../client/device.ts";
import { drafts, newDraft } from "../client/draft.ts";
import { forget } from "../client/gate.ts";
import { isOwned, keyring, type Known } from "../client/keyring.ts";
import { relay } from "../client/relay.ts";
import { newState } from "../core/operations.ts";
import { refused } from "../core/refusal.ts";
import { AgentPanel } from "./agent-panel.tsx";
import {
  attempt,
  Button,
  Confirm,
  CopyButton,
  Dialog,
  fetched,
  FileButton,
  Notice,
  Problem,
  tell,
} from "./controls.tsx";
import { CreateToken } from "./create-token.tsx";
import { AgentActivity, commit, Discard } from "./draft-panel.tsx";
import { Editor } from "./editor.tsx";
import { FEATURES } from "./features.tsx";
import { show, unsupported } from "./opening.ts";
import { Retention } from "./retention.tsx";
import { follow } from "./router.ts";
import { Revoke } from "./sharing.tsx";
import { TakeCode } from "./take-code.tsx";
import { TextBox } from "./text-box.tsx";
import { timeLeft } from "./time.ts";
import NOTE_PROMPT from "./note-prompt.ts";

const known = keyring.live();

export function HomeScreen() {
  const refusal = unsupported();
  const request = `Hand off this work with Onward at ${relay.url} and give me the link.`;
  return (
    <div class="home">
      <div class="stack intro">
        <h1>Hand your agent's work to the next one.</h1>
        <p class="lead">
          One link carries the objective, constraints, decisions and tasks to any agent, on any
          device. It is encrypted in this page, and the relay never gets the key. No account.
        </p>
        {refusal && <Problem refusal={refusal} />}
        <div class="card stack tight">
          <h2>Say to your agent</h2>
          <p class="saying">“{request}”</p>
          <p class="muted">Then, to the next one: “Continue from this link.”</p>
          <div class="row">
            <CopyButton text={request}>Copy</CopyButton>
          </div>
        </div>
        <div class="card stack tight">
          <h2>A chatbot with no tools?</h2>
          <p class="muted">Give it this prompt, then paste its answer here.</p>
          <details>
            <summary>Show the prompt</summary>
            <pre tabIndex={0}>{NOTE_PROMPT}</pre>
          </details>
          <div class="row">
            <CopyButton text={NOTE_PROMPT}>Copy the prompt</CopyButton>
          </div>
        </div>
        <TakeCode title="Have a code from another device?" />
        <Listing />
        <OtherWays />
      </div>
      <NewHandoff />
      <div class="card agent-card">
        <AgentPanel />
      </div>
    </div>
  );
}

function OtherWays() {
  const links = FEATURES.flatMap(({ link }) => link ?? []);
  if (!links.length) return null;
  return (
    <nav class="ways" aria-label="Other ways to pass work on">
      {links.map(({ path, title, about }) => (
        <a key={path} href={relay.url + path} onClick={follow}>
          <strong>{title}</strong>
          <small>{about}</small>
        </a>
      ))}
    </nav>
  );
}

function NewHandoff() {
  const [needsToken, setNeedsToken] = useState(false);
  const create = () =>
    commit(newDraft).catch((error) => {
      if (refused(error, "unauthorized")) setNeedsToken(true);
      throw error;
    });
  const { retentionDays, createToken } = settings.value;
  return (
    <section class="card stack form" aria-label="New handoff">
      <h2>New handoff</h2>
      <Importer />
      <Editor draft={newDraft} />
      <div class={`commit stack tight ${newDraft.record.value ? "" : "idle"}`}>
        <AgentActivity draft={newDraft} />
        {(needsToken || createToken) && <CreateToken />}
        <div class="row">
          <Retention
            days={retentionDays}
            onChange={(days) => changeSettings({ retentionDays: days })}
          />
          <span class="push" />
          {newDraft.record.value && <Discard draft={newDraft} />}
          <Button class="primary" action={create}>Create handoff</Button>
        </div>
      </div>
    </section>
  );
}

/** Takes a note or an export that is dropped or pasted anywhere outside the form's fields. */
function Importer() {
  const [remarks, setRemarks] = useState<string[]>([]);
  const [replace, setReplace] = useState<{ run(): Promise<void> } | null>(null);
  const take = (source: File | string) =>
    attempt(async () => {
      const { readDocument } = await fetched(import("./importing.ts"));
      const { state: given, attachments = [], remarks = [], carried } = await readDocument(source);
      const state = newState(given, carried);
      const run = async () => {
        setReplace(null);
        await newDraft.edit("person", state, { attachments });
        setRemarks(remarks);
        tell("Imported. Check the fields, then create the handoff.");
      };
      newDraft.changes.value.length ? setReplace({ run }) : await run();
    });
  useEffect(() => {
    const left = new AbortController();
    const receive = (event: Event, data: DataTransfer | null) => {
      const typing = (event.target as Element).closest?.("input, textarea:not(.importer)");
      const source = data?.files[0] ?? (typing ? "" : data?.getData("text/plain"));
      if (!source) return;
      event.preventDefault();
      take(source);
    };
    addEventListener("paste", (event) => receive(event, event.clipboardData), left);
    addEventListener("drop", (event) => receive(event, event.dataTransfer), left);
    addEventListener("dragover", (event) => event.preventDefault(), left);
    return () => left.abort();
  }, []);
  const [typed, setTyped] = useState("");
  return (
    <>
      <div class="dropzone">
        <TextBox
          class="importer"
          aria-label="Paste a note or an export"
          placeholder="Paste or drop a note or an export"
          value={typed}
          onEdit={setTyped}
        />
        {typed
          ? <Button action={() => take(typed).then(() => setTyped(""))}>Import</Button>
          : <FileButton onFile={take}>Choose a file</FileButton>}
      </div>
      {remarks.map((remark) => <Notice key={remark} title={remark} />)}
      {replace && (
        <Dialog title="Replace what is in the form?" onClose={() => setReplace(null)}>
          <p>The import takes the place of every field.</p>
          <div class="row end">
            <Button class="primary" action={replace.run}>Replace</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Listing() {
  const newestFirst = known.value?.toSorted((a, b) => b.time - a.time) ?? [];
  if (!newestFirst.length) return null;
  return (
    <section class="card stack tight" aria-label="In this browser">
      <h2>In this browser</h2>
      <ul class="items listing">{newestFirst.map((each) => <Listed key={each.id} {...each} />)}</ul>
    </section>
  );
}

function Listed(each: Known) {
  const { id, version, expiresAt, gone } = each;
  const title = each.title || "Untitled";
  const erase = () => Promise.all([forget(id), drafts.put(id, undefined)]);
  return (
    <li>
      <div class="body">
        <Button class="link" action={() => show(id)}>{title}</Button>
        <small>Version {version} · {gone ? "Gone" : timeLeft(expiresAt)}</small>
      </div>
      {isOwned(each) && !gone ? <Revoke id={id} label={`Revoke ${title}`} /> : (
        <Confirm
          aria-label={`Forget ${title}`}
          question="Forget this handoff?"
          consequence="This browser erases its key and any draft. Only the device that created it can revoke it."
          verb="Forget it"
          action={erase}
        >
          Forget
        </Confirm>
      )}
    </li>
  );
}
