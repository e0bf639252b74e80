/** Writes an old version's state as the next one, after showing what that changes. */

import { useState } from "preact/hooks";
import { perform } from "../client/gate.ts";
import type { Workspace } from "../client/workspace.ts";
import { changesBetween, revision } from "../core/diff.ts";
import { asRefusal, type Refusal, refused } from "../core/refusal.ts";
import { restored } from "../core/restoring.ts";
import { Changes } from "./changes.tsx";
import { Button, Dialog, Notice, Problem } from "./controls.tsx";
import { forPerson } from "./faults.ts";

interface Props {
  workspace: Workspace;
  version: number;
  onDone(): void;
}

export function Restore({ workspace, version, onDone }: Props) {
  const [plan, setPlan] = useState<Awaited<ReturnType<typeof planned>> | null>(null);
  const [problem, setProblem] = useState<Refusal | null>(null);
  const note = `Restore version ${version}`;
  const planned = async (overtaken = false) => {
    const old = await workspace.guarded((reader) => reader.snapshot(version));
    const { entry, state } = await workspace.refresh();
    const next = restored(old.state, state);
    const changes = changesBetween(state, next);
    return { entry, revised: revision(state, next, note), changes, overtaken };
  };
  const close = () => (setPlan(null), setProblem(null));
  const restore = async () => {
    const { entry: { seq: baseVersion }, revised } = plan!;
    const { id } = workspace.keys;
    setProblem(null);
    try {
      await workspace.guarded(() =>
        perform({ kind: "contribute", id, baseVersion, note, ...revised }, "person")
      );
    } catch (error) {
      if (!refused(error, "stale_base")) throw error;
      return setPlan(await planned(true));
    }
    await workspace.catchUp();
    close();
    onDone();
  };
  // The dialog covers the page's other messages.
  const explain = (error: unknown) =>
    setProblem(asRefusal(forPerson(error, "Copy what you need from it into the draft.")));
  return (
    <>
      <Button action={async () => setPlan(await planned())}>Restore as a new version</Button>
      {plan && (
        <Dialog title={`${note}?`} onClose={close}>
          {plan.overtaken && (
            <Notice
              tone="warning"
              title={`Version ${plan.entry.seq} was committed first, by ${plan.entry.head.author}`}
            >
              <p>Nothing was written. This is what restoring changes now.</p>
            </Notice>
          )}
          {problem && <Problem refusal={problem} />}
          {plan.changes.length
            ? (
              <>
                <div class="wide">
                  <Changes changes={plan.changes} />
                </div>
                <div class="row end">
                  <Button class="primary" action={() => restore().catch(explain)}>
                    Commit as version {plan.entry.seq + 1}
                  </Button>
                </div>
              </>
            )
            : <p>The latest version already holds the same, so there is nothing to restore.</p>}
        </Dialog>
      )}
    </>
  );
}
