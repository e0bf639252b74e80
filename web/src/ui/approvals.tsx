/** The writes that wait at the gate. Loaded on demand. */

import "./loaded.ts";
import { useEffect } from "preact/hooks";
import { arrive } from "../agent/writing.ts";
import { followReceiptOf } from "../client/draft.ts";
import { decide, type Held } from "../client/gate.ts";
import { Changes } from "./changes.tsx";
import { Button, Notice, tell, When } from "./controls.tsx";
import { spoken } from "./labels.ts";
import { opening } from "./opening.ts";

export function Approvals({ waiting }: { waiting: Held[] }) {
  const oldestFirst = waiting.toSorted((a, b) => a.time - b.time);
  return <>{oldestFirst.map((each) => <Approval key={each.receiptId} {...each} />)}</>;
}

function Approval({ receiptId, preview: { title, note, reasons, changes }, ...rest }: Held) {
  const { time, warnings } = rest;
  useEffect(() => void (scrollY > 200 && tell("A write waits for you at the top of the page")), []);
  const approve = async () => {
    const receipt = await decide(receiptId, "approve");
    if (receipt?.result.seal) tell("Approved");
    if (receipt?.id && receipt.id !== opening.value?.id) await followReceiptOf(receipt.id);
    if (receipt) await arrive(receipt);
  };
  return (
    <div class="card approval stack" role="group" aria-label="A write that waits for approval">
      <div>
        <small>
          The agent asks, <When time={time} />
        </small>
        <h2>{title}</h2>
        {note && <p class="note">{note}</p>}
        {reasons.map(({ op, text, reason }, i) => <p key={i}>{spoken(op)} “{text}”: {reason}</p>)}
      </div>
      <Changes changes={changes} />
      {warnings.map((warning) => <Notice key={warning} tone="warning" title={warning} />)}
      <div class="row end">
        <Button action={() => decide(receiptId, "reject")}>Reject</Button>
        <Button class="primary" action={approve}>Approve</Button>
      </div>
    </div>
  );
}
