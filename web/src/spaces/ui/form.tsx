/** Forms that keep what was typed: when they are refused, on a slow link, and over a reload. */

import { type ComponentChildren, createContext } from "preact";
import { useContext, useId, useState } from "preact/hooks";
import { asRefusal, Refusal } from "../../core/refusal.ts";
import { CreateToken } from "../../ui/create-token.tsx";
import { Problem } from "../../ui/controls.tsx";
import { keep, recall } from "./kept.ts";

/** By name. A box that is not ticked is absent. */
export type Values = Record<string, string>;

export const lines = (text = "") => text.split("\n").map((line) => line.trim()).filter(Boolean);

export const timeFrom = (value: string) => value ? new Date(value).getTime() : 0;

const Filling = createContext({ kept: {} as Values, busy: false });

interface FormProps {
  verb: string;
  /** Where what is typed is kept until the form is done. */
  keptAs?: string;
  /** False leaves the form as it is, for another look. */
  action(values: Values): Promise<false | void>;
  children?: ComponentChildren;
}

function valuesOf(form: HTMLFormElement, submitter?: HTMLElement | null): Values {
  const entries = [...new FormData(form, submitter)];
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

export function Form({ verb, keptAs = "", action, children }: FormProps) {
  const [kept] = useState(() => keptAs && recall<Values>(keptAs) || {});
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    if (busy) return;
    const form = event.currentTarget as HTMLFormElement;
    const typed = Object.entries(valuesOf(form, event.submitter));
    setBusy(true);
    setRefusal(null);
    try {
      checkFilled(form);
      const done = await action(Object.fromEntries(typed.map(([key, text]) => [key, text.trim()])));
      if (done !== false && keptAs) keep(keptAs, undefined);
    } catch (error) {
      setRefusal(inPlainWords(form, asRefusal(error)));
    }
    setBusy(false);
  };
  return (
    <form
      class="editor"
      onSubmit={submit}
      onInput={({ currentTarget }) => keptAs && keep(keptAs, valuesOf(currentTarget))}
    >
      <Filling.Provider value={{ kept, busy }}>{children}</Filling.Provider>
      {refusal && <Problem refusal={refusal} />}
      {refusal?.reason === "unauthorized" && <CreateToken />}
      <div class="row end">
        <button type="submit" class="primary" aria-disabled={busy}>{verb}</button>
      </div>
    </form>
  );
}

const labelOf = (field: HTMLInputElement) => `“${field.labels![0].textContent}”`;

/** To a browser, spaces fill a required field. */
function checkFilled(form: HTMLFormElement): void {
  const empty = [...form.querySelectorAll<HTMLInputElement>("[required]")]
    .find(({ value }) => !value.trim());
  empty?.focus();
  if (empty) throw new Refusal("invalid_input", `${labelOf(empty)} is empty. Fill it in.`);
}

/** Names a field by its label, where an event's shape names it as `packet.doneWhen[2]`. */
function inPlainWords(form: HTMLFormElement, refusal: Refusal): Refusal {
  const [, path, fault] = /^([^:]*): (.*)/.exec(refusal.problems[0] ?? "") ?? [];
  if (!path) return refusal;
  const [, name, line] = /evidence\[(\d+)\]/.exec(path) ?? /(\w+)(?:\[(\d+)\])?$/.exec(path) ?? [];
  const field = form.querySelector<HTMLInputElement>(`[name="${name}"]:not([type="hidden"])`);
  field?.focus();
  const where = !field ? "This" : `${line ? `Line ${Number(line) + 1} of ` : ""}${labelOf(field)}`;
  const said = field?.type === "datetime-local"
    ? "is too far from today"
    : fault.replace("items", field ? "lines" : "entries");
  return new Refusal(refusal.reason, `${where} ${said}. Change it and try again.`);
}

interface FieldProps {
  name: string;
  label: string;
  hint?: string;
  initial?: string;
  required?: boolean;
  line?: boolean;
  time?: boolean;
  /** Each value, and its label. */
  options?: [string, string][];
  /** Shown below the field, for the text that is in it. */
  preview?(text: string): ComponentChildren;
}

export function Field(props: FieldProps) {
  const { name, label, hint, initial, required, line, time, options, preview } = props;
  const [id, { kept, busy }] = [useId(), useContext(Filling)];
  const [value, setValue] = useState(kept[name] ?? initial ?? options?.[0][0] ?? "");
  const onInput = (event: Event) => setValue((event.currentTarget as HTMLInputElement).value);
  const shared = { id, name, required, value, onInput };
  // Some browsers' spelling checks send the text to their vendor.
  const text = { ...shared, placeholder: hint, spellcheck: false, readOnly: busy };
  // Without its option, a choice would fall back to the first, which is often "anyone".
  const lost = options?.every(([each]) => each !== value);
  return (
    <div class="field">
      <label class="label" for={id}>{label}</label>
      {options
        ? (
          <select {...shared}>
            {options.map(([each, words]) => <option key={each} value={each}>{words}</option>)}
            {lost && <option key={value} value={value}>{value} (no longer here)</option>}
          </select>
        )
        : time
        ? <input type="datetime-local" readOnly={busy} {...shared} />
        : line
        ? <input type="text" autocomplete="off" dir="auto" {...text} />
        : <textarea rows={1} dir="auto" {...text} />}
      {preview?.(value)}
    </div>
  );
}

export function Tick({ name, children }: { name: string; children: ComponentChildren }) {
  const { kept } = useContext(Filling);
  return (
    <label class="tick">
      <input type="checkbox" name={name} defaultChecked={name in kept} />
      <span class="verbatim" dir="auto">{children}</span>
    </label>
  );
}

/** A value as it was when the form was first opened. */
export function Fixed({ name, value }: { name: string; value: string }) {
  const [first] = useState(useContext(Filling).kept[name] ?? value);
  return <input type="hidden" name={name} value={first} />;
}
