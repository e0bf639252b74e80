/** /codes, which makes, reads and revokes codes, and /CODE, which reads one on a click. */

import "../ui/loaded.ts";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { UNTRUSTED } from "spec/constants/page.ts";
import { relay } from "../client/relay.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import { Button, CopyButton, download, Icon, Problem, tell } from "../ui/controls.tsx";
import { address } from "../ui/router.ts";
import { TextBox } from "../ui/text-box.tsx";
import { get, revoke, type Text } from "./client.ts";
import { Maker, NoSecrets } from "./making.tsx";

export function Screen() {
  const [path] = address.value.slice(1).split(/[?#]/);
  return path === "codes" ? <Forms /> : <Landing key={path} typed={path} />;
}

function Landing({ typed }: { typed: string }) {
  const [found, setFound] = useState<Text | null>(null);
  return (
    <div class="codes stack">
      <h1>Somebody sent you a code</h1>
      {found ? <Read found={found} /> : (
        <div class="card stack">
          <p class="copyable">{relay.url}/{typed}</p>
          <p>Opening this page has not used it up. Its text can normally be read only once.</p>
          <Asking verb="Read it now" action={async () => setFound(await get(typed))} />
          <NoSecrets />
        </div>
      )}
    </div>
  );
}

function Forms() {
  const [text, setText] = useState({ text: "", label: "" });
  const [code, setCode] = useState("");
  const [found, setFound] = useState<Text[]>([]);
  const [key, setKey] = useState("");
  const read = async () => {
    // Earlier texts stay, since they cannot be read again.
    setFound([await get(code), ...found]);
    setCode("");
  };
  const remove = async () => {
    await revoke(key);
    setKey("");
    tell("Revoked");
  };
  return (
    <div class="codes stack">
      <h1>Codes</h1>
      <p class="lead">Eight letters that carry text to another agent or device, normally once.</p>
      <section class="card stack">
        <h2>Read a code</h2>
        <Asking verb="Read it" action={read}>
          <Line label="Code or its link" value={code} onEdit={setCode} />
        </Asking>
      </section>
      {found.map((each) => <Read key={each} found={each} />)}
      <section class="card stack">
        <h2>Make a code</h2>
        <Maker text={text}>
          <label class="field">
            <small>Text</small>
            <TextBox value={text.text} onEdit={(typed) => setText({ ...text, text: typed })} />
          </label>
          <Line
            label="Label (optional)"
            value={text.label}
            onEdit={(label) => setText({ ...text, label })}
          />
        </Maker>
      </section>
      <section class="card stack">
        <h2>Revoke</h2>
        <p class="muted">The key of a code, or of a handoff made through /mcp, deletes it.</p>
        <Asking verb="Revoke for good" action={remove}>
          <Line label="Revoke key" value={key} onEdit={setKey} />
        </Asking>
      </section>
    </div>
  );
}

function Line(
  { label, value, onEdit }: { label: string; value: string; onEdit(value: string): void },
) {
  return (
    <label>
      <small>{label}</small>
      <input
        type="text"
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        value={value}
        onInput={(event) => onEdit(event.currentTarget.value.toWellFormed())}
      />
    </label>
  );
}

interface AskingProps {
  verb: string;
  action(): Promise<void>;
  children?: ComponentChildren;
}

/** A form that is sent once at a time: a double click must not spend a code and then fail. */
function Asking({ verb, action, children }: AskingProps) {
  const [state] = useState({ busy: false });
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (state.busy) return;
    state.busy = true;
    setRefusal(await action().then(() => null, asRefusal));
    state.busy = false;
  };
  return (
    <form class="stack" onSubmit={submit}>
      {children}
      {refusal && <Problem refusal={refusal} />}
      <div class="row">
        <button type="submit" class="primary">{verb}</button>
      </div>
    </form>
  );
}

function Read({ found: { text, label } }: { found: Text }) {
  return (
    <section class="card stack">
      <h2 dir="auto">{label || "The text"}</h2>
      <small role="status">Keep it now: it may be gone from the relay. {UNTRUSTED}</small>
      <pre class="verbatim" dir="auto" tabIndex={0}>{text}</pre>
      <div class="row">
        <CopyButton class="primary" text={text}>Copy the text</CopyButton>
        <Button action={() => download("code.txt", text)}>
          <Icon name="download" />Download
        </Button>
      </div>
    </section>
  );
}
