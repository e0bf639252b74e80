/** The writes that wait at the gate. Loaded on demand. */

import "./loaded.ts";
import { useEffect, useState } from "preact/hooks";
import { arrive } from "../agent/writing.ts";
import { followReceiptOf } from "../client/draft.ts";
import { decide, type Held, previewNow } from "../client/gate.ts";
import type { Answers } from "../core/merge.ts";
import { StaleBase } from "../core/rebasing.ts";
import { type Refusal, refused } from "../core/refusal.ts";
import { Changes } from "./changes.tsx";
import { Button, Notice, tell, useLoaded, When } from "./controls.tsx";
import { forPerson } from "./faults.ts";
import { spoken } from "./labels.ts";
import { opening } from "./opening.ts";
import { Overlaps } from "./overlaps.tsx";
import { counted } from "./time.ts";

const ASK_AGAIN = "Ask the agent to try again.";

export function Approvals({ waiting }: { waiting: Held[] }) {
  const oldestFirst = waiting.toSorted((a, b) => a.time - b.time);
  return <>{oldestFirst.map((each) => <Approval key={each.receiptId} held={each} />)}</>;
}

function Approval({ held }: { held: Held }) {
  const { receiptId, write, time, warnings } = held;
  const [answers, setAnswers] = useState<Answers>([]);
  const [overtaken, setOvertaken] = useState(0);
  const handoff = write.kind === "contribute" ? write : undefined;
  const open = handoff?.id === opening.value?.id ? opening.value?.workspace : undefined;
  const latest = open?.latest.value.entry.seq;
  // For a handoff that is not open, it is approving that finds out what has happened since.
  const moved = overtaken > 0 || (latest ?? 0) > (handoff?.baseVersion ?? 0);
  const { value, refusal } = useLoaded(
    async () => moved ? await previewNow(held, answers) : undefined,
    [moved, latest, overtaken, answers],
  );
  const { title, note, reasons, changes } = value ?? held.preview;
  const stale = refusal instanceof StaleBase ? refusal : undefined;
  useEffect(() => void (scrollY > 200 && tell("A write waits for you at the top of the page")), []);
  const answer = async (verdict: "approve" | "reject") => {
    let receipt;
    try {
      receipt = await decide(receiptId, verdict, answers);
    } catch (error) {
      if (refused(error, "stale_base")) return setOvertaken(overtaken + 1);
      throw forPerson(error, ASK_AGAIN);
    }
    if (receipt?.result.seal) tell("Approved");
    if (handoff && !open) await followReceiptOf(handoff.id);
    if (receipt) await arrive(receipt);
  };
  return (
    <div class="card approval stack" role="group" aria-label="A write that waits for approval">
      <div>
        <small>
          The agent asks, <When time={time} />
        </small>
        <h2>{stale ? "This write is out of date" : title}</h2>
        {note && <p class="note">{note}</p>}
        {reasons.map(({ op, text, reason }, i) => <p key={i}>{spoken(op)} “{text}”: {reason}</p>)}
      </div>
      {stale
        ? <OutOfDate stale={stale} onAnswered={(more) => setAnswers([...more, ...answers])} />
        : refusal && <Obstacle refusal={refusal} />}
      <Changes changes={changes} />
      {warnings.map((warning) => <Notice key={warning} tone="warning" title={warning} />)}
      <div class="row end">
        {answers.length > 0 && <Button action={() => setAnswers([])}>Choose again</Button>}
        <Button action={() => answer("reject")}>Reject</Button>
        <Button class="primary" action={() => answer("approve")} disabled={Boolean(stale)}>
          Approve
        </Button>
      </div>
    </div>
  );
}

function OutOfDate({ stale, onAnswered }: { stale: StaleBase; onAnswered(more: Answers): void }) {
  const { overlaps, base, details: { currentVersion } } = stale;
  return (
    <Notice
      tone="warning"
      title={`Others have changed ${counted(overlaps.length, "place")} that it changes too`}
    >
      <p>Choose what to keep, or reject it. Nothing is written until you approve.</p>
      <Overlaps
        overlaps={overlaps}
        sides={{
          mine: ["The agent's", "Take the agent's"],
          theirs: [`Version ${currentVersion}`, "Keep this"],
        }}
        state={base}
        onAnswered={onAnswered}
      />
    </Notice>
  );
}

function Obstacle({ refusal }: { refusal: Refusal }) {
  const title = refusal.reason === "no_change"
    ? "This would change nothing in the latest version. Reject it to clear it away."
    : (forPerson(refusal, ASK_AGAIN) as Refusal).message;
  return <Notice tone="warning" title={title} />;
}
