/** /codes, which makes, reads and revokes codes, and /CODE, which reads one on a click. */

import "../ui/loaded.ts";
import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { relay } from "../client/relay.ts";
import { keptInTab } from "../client/tab-storage.ts";
import { unquote } from "../core/links.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import { Problem, tell } from "../ui/controls.tsx";
import { address } from "../ui/router.ts";
import { TextBox } from "../ui/text-box.tsx";
import { revoke } from "./client.ts";
import { Maker, NoSecrets } from "./making.tsx";
import { found, Read, read } from "./reading.tsx";
import { lettersOf } from "./typed.ts";

const text = keptInTab("code text", "");
const label = keptInTab("code label", "");
const code = keptInTab("code to read", "");
const key = keptInTab("revoke key", "");

export function Screen() {
  const [path] = address.value.slice(1).split(/[?#]/);
  return path === "codes" ? <Forms /> : <Landing key={path} typed={path} />;
}

function Landing({ typed }: { typed: string }) {
  const here = found.value.find(({ code }) => code === lettersOf(unquote(typed).normalize("NFKC")));
  return (
    <div class="codes stack">
      <h1>Somebody sent you a code</h1>
      {here ? <Read {...here} /> : (
        <div class="card stack">
          <p class="copyable">{relay.url}/{typed}</p>
          <p>Opening this page has not used it up. Its text can normally be read only once.</p>
          <Asking verb="Read it now" action={() => read(typed)} />
          <NoSecrets />
        </div>
      )}
    </div>
  );
}

/** Empties a box once its text has been used, unless more was typed meanwhile. */
async function using(box: Signal<string>, use: (typed: string) => Promise<void>): Promise<void> {
  const typed = box.value;
  await use(typed);
  if (box.value === typed) box.value = "";
}

function Forms() {
  const remove = () => using(key, revoke).then(() => tell("Revoked"));
  return (
    <div class="codes stack">
      <h1>Codes</h1>
      <p class="lead">Eight letters that carry text to another agent or device, normally once.</p>
      <section class="card stack">
        <h2>Read a code</h2>
        <Asking verb="Read it" action={() => using(code, read)}>
          <Line label="Code or its link" box={code} />
        </Asking>
      </section>
      {found.value.map((each) => <Read key={each.code} {...each} />)}
      <section class="card stack">
        <h2>Make a code</h2>
        <Maker text={{ text: text.value, label: label.value }}>
          <label class="field">
            <small>Text</small>
            <TextBox value={text.value} onEdit={(typed) => text.value = typed} />
          </label>
          <Line
            label="Label (optional)"
            box={label}
          />
        </Maker>
      </section>
      <section class="card stack">
        <h2>Revoke</h2>
        <p class="muted">The key of a code, or of a handoff made through /mcp, deletes it.</p>
        <Asking verb="Revoke for good" action={remove}>
          <Line label="Revoke key" box={key} />
        </Asking>
      </section>
    </div>
  );
}

function Line({ label, box }: { label: string; box: Signal<string> }) {
  return (
    <label>
      <small>{label}</small>
      <input
        type="text"
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        value={box.value}
        onInput={(event) => box.value = event.currentTarget.value.toWellFormed()}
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
