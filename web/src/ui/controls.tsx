/** The small parts that every screen shares. */

import { signal } from "@preact/signals";
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { warned } from "../client/warnings.ts";
import { asRefusal, Refusal } from "../core/refusal.ts";
import { ago } from "./time.ts";

const ICONS = {
  alert:
    "M12 9v4m0 4h.01M10.3 4 2.5 17.5A2 2 0 0 0 4.2 20.5h15.6a2 2 0 0 0 1.7-3L13.7 4a2 2 0 0 0-3.4 0",
  check: "m5 12.5 4.5 4.5L19 7.5",
  clock: "M12 7v5l3 2m6-2a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  eye: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12m13 0a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  info: "M12 11v5m0-8h.01M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  logo: "m5 6 6 6-6 6m8-12 6 6-6 6",
  plus: "M12 5v14M5 12h14",
  qr: "M4 4h6v6H4zm10 0h6v6h-6zM4 14h6v6H4zm10 0h2v2h-2zm4 4h2v2h-2z",
  seal: "M12 3 4.5 6v6c0 4.5 3.2 7.5 7.5 9 4.3-1.5 7.5-4.5 7.5-9V6zm-3 9 2.2 2.2L15.2 10",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface NoticeProps {
  tone?: "info" | "warning" | "danger";
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone = "info", title, children }: NoticeProps) {
  return (
    <div class={`notice ${tone}`} role={tone === "info" ? "status" : "alert"}>
      <Icon name={tone === "info" ? "info" : "alert"} />
      <div class="stack tight">
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function Problem({ refusal }: { refusal: Refusal }) {
  return (
    <Notice tone="danger" title={refusal.message}>
      {refusal.problems.length > 0 && (
        <ul>{refusal.problems.map((problem) => <li key={problem}>{problem}</li>)}</ul>
      )}
    </Notice>
  );
}

const toast = signal<{ text: string } | { refusal: Refusal } | null>(null);

export function tell(text: string): void {
  const told = toast.value = { text };
  setTimeout(() => toast.value === told && (toast.value = null), 4_000);
}

/** Runs what the person asked for. A refusal stays on the screen until they close it. */
export async function attempt(action: () => unknown): Promise<void> {
  toast.value = null;
  try {
    await action();
  } catch (error) {
    toast.value = { refusal: asRefusal(error) };
  }
}

export function Toasts() {
  const shown = toast.value;
  return (
    <div class="toasts" aria-live="polite">
      {shown && "text" in shown && <p class="toast">{shown.text}</p>}
      {warned.value && (
        <div class="failure warning">
          <Notice tone="warning" title={warned.value} />
          <Button class="bare" aria-label="Dismiss the warning" action={() => warned.value = ""}>
            <Icon name="close" />
          </Button>
        </div>
      )}
      {shown && "refusal" in shown && (
        <div class="failure">
          <Problem refusal={shown.refusal} />
          <Button class="bare" aria-label="Dismiss" action={() => {}}>
            <Icon name="close" />
          </Button>
        </div>
      )}
    </div>
  );
}

interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  action(): unknown;
}

/** While its action runs it takes no second click, but keeps the keyboard's focus. */
export function Button({ action, ...attributes }: ButtonProps) {
  const [busy, setBusy] = useState(false);
  const click = async () => {
    if (busy) return;
    setBusy(true);
    await attempt(action);
    setBusy(false);
  };
  return <button type="button" aria-disabled={busy} onClick={click} {...attributes} />;
}

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    // Closing, unlike removal, gives the focus back to where it was.
    return () => element.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <div class="stack">
        <div class="row spread">
          <h2 id={heading}>{title}</h2>
          <button type="button" class="bare" aria-label="Close" onClick={onClose}>
            <Icon name="close" />
          </button>
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps extends ButtonProps {
  question: string;
  consequence: string;
  verb: string;
}

/** A button for what cannot be undone. */
export function Confirm({ question, consequence, verb, action, ...attributes }: ConfirmProps) {
  const [asking, setAsking] = useState(false);
  const close = () => setAsking(false);
  return (
    <>
      <button type="button" onClick={() => setAsking(true)} {...attributes} />
      {asking && (
        <Dialog title={question} onClose={close}>
          <p>{consequence}</p>
          <div class="row end">
            <button type="button" onClick={close}>Cancel</button>
            <Button class="destructive" action={() => attempt(action).then(close)}>{verb}</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

interface CopyProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  text: string;
}

/** Where the clipboard is refused, it shows the text to copy by hand. */
export function CopyButton({ text, children, ...attributes }: CopyProps) {
  const [byHand, setByHand] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      tell("Copied");
    } catch {
      setByHand(true);
    }
  };
  return (
    <>
      <button type="button" onClick={copy} {...attributes}>
        <Icon name="copy" />
        {children}
      </button>
      {byHand && (
        <Dialog title="This browser blocks the clipboard" onClose={() => setByHand(false)}>
          <label class="stack tight">
            Copy it from here:
            <textarea
              class="literal"
              rows={4}
              readOnly
              autofocus
              value={text}
              onFocus={(event) => event.currentTarget.select()}
            />
          </label>
        </Dialog>
      )}
    </>
  );
}

export function When({ time }: { time: number }) {
  const date = new Date(time);
  return <time dateTime={date.toJSON()} title={date.toLocaleString()}>{ago(time)}</time>;
}

/** Saves bytes as a file. With this type a browser never opens them, whatever they hold. */
export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The result of `load`, run again when `inputs` change. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]) {
  const [result, setResult] = useState<{ value?: T; refusal?: Refusal }>({});
  useEffect(() => {
    let current = true;
    load().then((value) => ({ value }), (error) => ({ refusal: asRefusal(error) }))
      .then((outcome) => current && setResult(outcome));
    return () => void (current = false);
  }, inputs);
  return result;
}

interface FileProps {
  onFile(file: File): void;
  children: ComponentChildren;
}

export function FileButton({ onFile, children }: FileProps) {
  const input = useRef<HTMLInputElement>(null);
  const chosen = () => {
    const [file] = input.current!.files ?? [];
    if (file) onFile(file);
    input.current!.value = "";
  };
  return (
    <>
      <button type="button" class="quiet" onClick={() => input.current!.click()}>
        <Icon name="upload" />
        {children}
      </button>
      <input ref={input} type="file" hidden onChange={chosen} />
    </>
  );
}

/** A module that loads on demand. It can fail like any request. */
export function fetched<T>(module: Promise<T>): Promise<T> {
  return module.catch(() => {
    throw new Refusal(
      "unreachable",
      "Part of this page could not be loaded. Check your connection, then reload the page.",
    );
  });
}
