/** The one box, which also takes what is pasted or dropped anywhere outside a field. */

import { useEffect, useMemo, useRef } from "preact/hooks";
import { relay } from "../client/relay.ts";
import { keptInTab } from "../client/tab-storage.ts";
import { attempt, Button, CopyButton, FileButton } from "../ui/controls.tsx";
import { TextBox } from "../ui/text-box.tsx";
import { type Kind, kindsOf, NOTE, takeFile } from "./kinds.ts";
import NOTE_PROMPT from "./note-prompt.ts";

const typed = keptInTab("box", "");
let busy = false;

async function take(kind: Kind, pressed = true): Promise<void> {
  // A second Enter must not find its own code spent.
  if (busy) return;
  const text = typed.value;
  // A note that mentions a link is still wanted after a look at that link.
  const isUsedUp = kind === NOTE || kind.spends || kindsOf(text).length === 1;
  busy = true;
  const taken = await kind.take(text, pressed).finally(() => busy = false);
  if (taken !== false && isUsedUp && typed.value === text) typed.value = "";
}

export function Box() {
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    const box = card.current!.querySelector("textarea")!;
    const receive = async (text: string) => {
      const before = typed.value;
      typed.value = text;
      const [kind, other] = kindsOf(text);
      try {
        if (kind && !other && !kind.spends) await take(kind, false);
      } finally {
        // Selected, so that another paste takes its place.
        if (typed.value === text) box.select();
        else if (document.activeElement !== box) typed.value ||= before;
      }
    };
    const arrive = (event: Event, data: DataTransfer | null) => {
      const field = (event.target as Element).closest?.("input, textarea, dialog");
      const replacesAll = field === box && box.selectionEnd - box.selectionStart === box.textLength;
      const [file] = data?.files ?? [];
      const text = !field || replacesAll ? data?.getData("text/plain").toWellFormed() : "";
      if (!file && !text) return;
      event.preventDefault();
      attempt(() => file ? takeFile(file) : receive(text!));
    };
    const left = new AbortController();
    addEventListener("paste", (event) => arrive(event, event.clipboardData), left);
    addEventListener("drop", (event) => arrive(event, event.dataTransfer), left);
    addEventListener("dragover", (event) => event.preventDefault(), left);
    return () => left.abort();
  }, []);

  const kinds = useMemo(() => kindsOf(typed.value), [typed.value]);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    // In a note, Enter starts a line.
    if (!kinds.length || kinds[0] === NOTE || typed.value.trim().includes("\n")) return;
    event.preventDefault();
    attempt(() => take(kinds[0]));
  };
  return (
    <section class="card stack tight" aria-label="Open anything" ref={card}>
      <h2>Were you given something?</h2>
      <div class="dropzone">
        <TextBox
          aria-label="Link, code, invitation or note"
          placeholder="Paste a link, a code, an invitation, a note or a chatbot's answer"
          autocapitalize="none"
          autocorrect="off"
          value={typed.value}
          onEdit={(text) => typed.value = text}
          onKeyDown={onKeyDown}
        />
        {!kinds.length && (
          <FileButton onFile={(file) => attempt(() => takeFile(file))}>Choose a file</FileButton>
        )}
      </div>
      <p class="found" role="status">{saying(kinds, typed.value)}</p>
      {kinds.length > 0 && (
        <div class="row">
          {kinds.map((kind, at) => (
            <Button
              key={kind}
              class={at ? "" : "primary"}
              action={() => take(kind)}
            >
              {kind.verb}
            </Button>
          ))}
        </div>
      )}
      <details>
        <summary>A chatbot with no tools?</summary>
        <div class="stack tight">
          <p class="muted">Give it this prompt, then paste its answer in the box above.</p>
          <div class="row">
            <CopyButton text={NOTE_PROMPT}>Copy the prompt</CopyButton>
          </div>
          <pre tabIndex={0}>{NOTE_PROMPT}</pre>
        </div>
      </details>
    </section>
  );
}

function saying(kinds: Kind[], text: string): string {
  if (!kinds.length) return "";
  if (kinds.length > 1) return `This may be ${kinds.map(({ what }) => what).join(", or ")}.`;
  const isElsewhere = kinds[0] !== NOTE && /https?:\/\//.test(text) && !text.includes(relay.url);
  return `This is ${kinds[0].what}${isElsewhere ? ", at another address than this page's" : ""}.`;
}
