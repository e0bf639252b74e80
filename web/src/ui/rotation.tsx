/** The dialog that replaces a leaked link. Loaded on demand. */

import "./loaded.ts";
import { useState } from "preact/hooks";
import { drafts } from "../client/draft.ts";
import { forget } from "../client/gate.ts";
import { amend } from "../client/keyring.ts";
import { rotate } from "../client/rotating.ts";
import type { Workspace } from "../client/workspace.ts";
import { asRefusal, type Refusal, refused } from "../core/refusal.ts";
import { titleOf } from "../core/state.ts";
import { Button, Dialog, Problem, tell } from "./controls.tsx";
import { CreateToken } from "./create-token.tsx";
import { opening, show } from "./opening.ts";
import { counted } from "./time.ts";

/** A draft follows the handoff. If its version was left behind, it stays with the old one. */
async function retire(id: string, successor: string, upTo: number): Promise<void> {
  const draft = await drafts.get(id);
  if (draft && draft.base.version > upTo) return amend(id, { gone: true });
  if (draft) await drafts.put(successor, draft).then(() => drafts.put(id, undefined));
  await forget(id);
}

export function Rotation({ workspace, onClose }: { workspace: Workspace; onClose(): void }) {
  const { entry, state } = workspace.latest.value;
  const { id } = workspace.keys;
  // Not live: a version that arrives now may be from whoever has the leaked link.
  const [plan, setPlan] = useState({ seen: entry.seq, upTo: entry.seq });
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const [busy, setBusy] = useState(false);
  const replace = async () => {
    setRefusal(null);
    setBusy(true);
    try {
      const successor = await rotate(id, plan);
      await retire(id, successor, plan.upTo);
      if (opening.value?.id === id) await show(successor);
      tell("The old link is dead. Pass on the new one.");
    } catch (error) {
      if (refused(error, "stale_base")) {
        setPlan({ ...plan, seen: Number(error.details.currentVersion) });
      }
      setRefusal(asRefusal(error));
    }
    setBusy(false);
  };
  const { seen, upTo } = plan;
  return (
    <Dialog title={`Replace the link of “${titleOf(state)}”?`} onClose={onClose}>
      <p>
        The handoff gets new links, and the old ones stop working, also in any space or task.
        Whoever has read or copied it keeps what they took.
      </p>
      <label class="row">
        Keep
        <select
          value={upTo}
          disabled={busy}
          onChange={(event) => setPlan({ seen, upTo: Number(event.currentTarget.value) })}
        >
          {Array.from({ length: seen }, (_, i) => seen - i).map((n) => (
            <option key={n} value={n}>{n === seen ? "Every version" : `Up to version ${n}`}</option>
          ))}
        </select>
      </label>
      {upTo < seen && (
        <strong>This deletes {counted(seen - upTo, "later version")} for good.</strong>
      )}
      <small>
        Each version keeps its content, number and time, and gets a new seal. This browser signs
        them all, so you show as their author; each note names the first author, unproven.
      </small>
      {refusal && <Problem refusal={refusal} />}
      {refusal?.reason === "unauthorized" && <CreateToken />}
      <small class="saving" role="status">
        {busy && "Copying the versions. Keep this tab open."}
      </small>
      <div class="row end">
        {!busy && <button type="button" onClick={onClose}>Cancel</button>}
        <Button class="destructive" action={replace}>Replace for good</Button>
      </div>
    </Dialog>
  );
}
