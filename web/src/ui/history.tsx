/** Every version: open one, compare two, restore one. Loaded on demand. */

import "./loaded.ts";
import { useState } from "preact/hooks";
import { HOSTED_CAVEAT } from "spec/constants/page.ts";
import type { Workspace } from "../client/workspace.ts";
import { changesBetween } from "../core/diff.ts";
import type { Entry } from "../core/entry.ts";
import { SECTIONS } from "../core/spec.ts";
import { Byline } from "./byline.tsx";
import { Changes } from "./changes.tsx";
import { Button, Dialog, Problem, tell, useLoaded } from "./controls.tsx";
import { spoken } from "./labels.ts";
import { counted } from "./time.ts";
import { Typed } from "./typed.tsx";

const ROWS = 50;

interface Props {
  workspace: Workspace;
  onOpen(version: number): void;
}

export function History({ workspace, onOpen }: Props) {
  const entries = workspace.history.value;
  const [rows, setRows] = useState(ROWS);
  const [pair, setPair] = useState<[number, number] | null>(null);
  if (!entries) {
    const stopped = workspace.broken.value ?? workspace.trouble.value;
    return (
      <p class="muted">{stopped ? "The history cannot be shown." : "Checking the history…"}</p>
    );
  }
  const verify = async () => {
    try {
      await workspace.guarded(async (reader) => {
        for await (const _ of reader.wholes());
      });
      tell("Every byte of every version holds");
    } catch (error) {
      // The banner says it already, and a toast would cover the banner.
      if (error !== workspace.broken.value) throw error;
    }
  };
  const last = entries.length;
  return (
    <div class="stack">
      <div class="row">
        <p class="muted grow">{counted(last, "version")}, each signed and chained to the last.</p>
        <Button action={verify}>Verify all</Button>
        <Button action={() => setPair([Math.max(last - 1, 1), last])}>Compare</Button>
      </div>
      <ol class="timeline">
        {entries.slice(-rows).reverse().map((entry) => (
          <li key={entry.seq}>
            <span class="number">{entry.seq}</span>
            <Record entry={entry} />
            <div class="row">
              <Button
                class="quiet"
                aria-label={`Changes in version ${entry.seq}`}
                action={() => setPair([entry.seq - 1, entry.seq])}
              >
                Changes
              </Button>
              <Button
                class="quiet"
                aria-label={`Open version ${entry.seq}`}
                action={() => onOpen(entry.seq)}
              >
                Open
              </Button>
            </div>
          </li>
        ))}
      </ol>
      {rows < last && <Button action={() => setRows(rows * 4)}>Show older versions</Button>}
      {pair && (
        <Dialog title="Compare versions" onClose={() => setPair(null)}>
          <Comparison workspace={workspace} pair={pair} last={last} onPair={setPair} />
        </Dialog>
      )}
    </div>
  );
}

function Record({ entry }: { entry: Entry }) {
  const { note, changed, reasons, origin } = entry.head;
  return (
    <div class="body">
      <p class="note" dir="auto">
        <Typed text={note || (entry.seq === 1 ? "Created" : "No note")} />
      </p>
      <small>
        <Byline entry={entry} /> · seal <code>{entry.seal}</code>
      </small>
      {entry.seq > 1 && changed.length > 0 && (
        <small>Changed: {changed.map((name) => SECTIONS[name]?.title ?? name).join(", ")}</small>
      )}
      {reasons.map(({ op, text, reason }, i) => (
        <small key={i}>
          <Typed text={`${spoken(op)} “${text}”: ${reason}`} />
        </small>
      ))}
      {origin === "hosted" && <small>{HOSTED_CAVEAT}</small>}
    </div>
  );
}

interface ComparisonProps {
  workspace: Workspace;
  pair: [number, number];
  last: number;
  onPair(pair: [number, number]): void;
}

function Comparison({ workspace, pair, last, onPair }: ComparisonProps) {
  const stateAt = async (version: number) =>
    version ? (await workspace.guarded((reader) => reader.snapshot(version))).state : {};
  const { value, refusal } = useLoaded(
    async () => changesBetween(await stateAt(pair[0]), await stateAt(pair[1])),
    pair,
  );
  return (
    <div class="stack wide">
      <div class="row">
        {["From", "To"].map((label, side) => (
          <label key={label} class="row">
            {label}
            <select
              value={pair[side]}
              onChange={(e) =>
                onPair(pair.with(side, Number(e.currentTarget.value)) as typeof pair)}
            >
              {Array.from({ length: last + 1 }, (_, i) => last - i).map((n) => (
                <option key={n} value={n}>{n ? `Version ${n}` : "Nothing"}</option>
              ))}
            </select>
          </label>
        ))}
      </div>
      {refusal && <Problem refusal={refusal} />}
      {value && <Changes changes={value} />}
    </div>
  );
}

export { Restore } from "./restore.tsx";
