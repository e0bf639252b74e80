/** The changes that go with a packet, a checkpoint or a result: a summary, and each file's diff. */

import { CHANGES } from "spec/constants/spaces.ts";
import { useState } from "preact/hooks";
import type { Refusal } from "../../core/refusal.ts";
import { unique } from "../../core/text.ts";
import { Button, download, Notice, useLoaded } from "../../ui/controls.tsx";
import { counted } from "../../ui/time.ts";
import type { Pointer } from "../core/events.ts";
import type { FileChange } from "../core/patches.ts";
import { type Attached, changesAt } from "../pointers.ts";
import { revealed } from "./words.ts";

const FILES = 50;
const LINES = 1_000;
/** A result with no more lines than this is unfolded at once. */
const SHORT = 300;

/** `value` is null if there are no changes, and undefined until that is known. */
export interface Loading {
  value?: Attached | null;
  refusal?: Refusal;
}

export function useChanges(pointer?: Pointer): Loading & { retry(): void } {
  const [tries, setTries] = useState(0);
  const load = () => pointer ? changesAt(pointer) : Promise.resolve(null);
  const loaded = useLoaded(load, [pointer?.secret, tries]);
  return { ...pointer ? loaded : { value: null }, retry: () => setTries(tries + 1) };
}

export function ChangesAt({ pointer, unfolded }: { pointer: Pointer; unfolded?: boolean }) {
  return <Diff {...useChanges(pointer)} unfolded={unfolded} />;
}

export function Diff(props: Loading & { retry(): void; unfolded?: boolean }) {
  const { value, refusal, retry, unfolded } = props;
  const [count, setCount] = useState(FILES);
  if (refusal) {
    return (
      <Notice tone="warning" title="Any changes to files that go with this cannot be shown">
        <p>{refusal.message}</p>
        <div class="row">
          <Button action={retry}>Try again</Button>
        </div>
      </Notice>
    );
  }
  if (value === undefined) return <small role="status">Looking for changes to files…</small>;
  if (!value) return null;
  const { layers, caveats, bytes } = value;
  const files = layers.flatMap((layer) => layer.files);
  const sum = (of: (file: FileChange) => number) => files.reduce((all, each) => all + of(each), 0);
  const commits = layers.filter(({ id }) => id).length;
  const shown = new Set(files.slice(0, count));
  const open = unfolded && sum(({ lines }) => lines.length) <= SHORT;
  return (
    <div class="diff stack tight" role="group" aria-label="Changes">
      <strong>
        Changes to {counted(unique(files.map(({ name }) => name)).length, "file")}
        {commits > 0 && `, with ${counted(commits, "commit")}`}{" "}
        <Tally added={sum(({ added }) => added)} removed={sum(({ removed }) => removed)} />
      </strong>
      {caveats.slice(0, count).map(([path, why], i) => (
        <small key={i}>
          <code>{revealed(path)}</code>: {revealed(why)}
        </small>
      ))}
      {layers.filter((layer) => layer.files.some((each) => shown.has(each))).map((layer, i) => (
        <div key={i}>
          {commits > 0 && (
            <small>
              {layer.id
                ? (
                  <>
                    <code>{layer.id.slice(0, 10)}</code> {revealed(layer.subject)}
                  </>
                )
                : "Uncommitted"}
            </small>
          )}
          {layer.files.filter((each) =>
            shown.has(each)
          ).map((file, n) => <File key={n} file={file} unfolded={open} />)}
        </div>
      ))}
      {Math.max(files.length, caveats.length) > count && (
        <button
          type="button"
          onClick={() => setCount(count * 4)}
        >
          Show more files
        </button>
      )}
      <Button class="link more" action={() => download(CHANGES, bytes)}>
        Download the changes
      </Button>
    </div>
  );
}

function Tally({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="tally">
      <span data-line="+">+{added}</span> <span data-line="-">−{removed}</span>
    </span>
  );
}

function File({ file, unfolded = false }: { file: FileChange; unfolded?: boolean }) {
  const [open, setOpen] = useState(unfolded);
  const [count, setCount] = useState(LINES);
  const { name, notes, lines } = file;
  // A CR within a line shows as nothing, and starts a new line for some compilers.
  const shown = (line: string) => revealed(line).replace(/\r(?!$)/g, "\\r");
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{revealed(name)}</code> {notes.length > 0 && `(${revealed(notes.join(", "))}) `}
        {lines.length > 0 && <Tally {...file} />}
      </summary>
      {open && !lines.length && <small>There are no lines to show.</small>}
      {open && lines.length > 0 && (
        <pre>
          {lines.slice(0, count).map((line, i) => <span key={i} data-line={line[0]}>{`${shown(line)}\n`}</span>)}
        </pre>
      )}
      {open && lines.length > count && (
        <button type="button" onClick={() => setCount(count * 4)}>
          Show more ({counted(lines.length - count, "line")} left)
        </button>
      )}
    </details>
  );
}
