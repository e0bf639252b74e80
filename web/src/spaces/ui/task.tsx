/** One task: its packet, results, checkpoints and route. */

import { Refusal } from "../../core/refusal.ts";
import { excerpt, type Json, unique } from "../../core/text.ts";
import { When } from "../../ui/controls.tsx";
import { Output } from "../../ui/items.tsx";
import { Document, Prose } from "../../ui/markdown.tsx";
import { follow } from "../../ui/router.ts";
import type { Roster, Stamped, Task } from "../core/events.ts";
import { awaitingApproval, phase, standing } from "../core/life.ts";
import type { Space } from "../space.ts";
import { PacketFacts } from "./packet.tsx";
import { boardUrl, Failed, Signature, Tag, Titled } from "./parts.tsx";
import { Steps } from "./steps.tsx";

export function TaskScreen({ space, id }: { space: Space; id: string }) {
  const { roster } = space;
  const task = space.tasks.find((each) => each.id === id);
  const back = <a href={boardUrl(space.seat.id)} onClick={follow}>← {roster.name}</a>;
  if (!task) {
    const refusal = new Refusal("unknown_task", `${roster.name} has no such task. Pick one there.`);
    return <Failed title="No such task" refusal={refusal}>{back}</Failed>;
  }
  const [latest, ...earlier] = task.results.toReversed();
  const remarks = [...task.decisions, ...task.reviews.filter((each) => !each.result)]
    .filter(({ reason }) => reason);
  return (
    <div class="with-actions">
      <div class="stack">
        <header class="stack tight">
          <p>{back}</p>
          <h1 class="objective long" dir="auto">{excerpt(task.packet.task, 160)}</h1>
          <div class="row meta" role="status">
            <Tag value={phase(roster, task)} />
            <span>{situation(roster, task)}</span>
            <code>{task.id}</code>
          </div>
        </header>
        <Steps space={space} task={task} />
        <div class="sections">
          {latest && <Result task={task} result={latest} title={`Result ${latest.number}`} />}
          <Titled title="Packet">
            <Signature record={{ by: task.from, badge: task.badge, time: task.time }} />
            <PacketFacts task={task} />
          </Titled>
          {task.checkpoints.length > 0 && (
            <Titled title="Checkpoints">
              {task.checkpoints.toReversed().map((each, i) => <Checkpoint key={i} record={each} />)}
            </Titled>
          )}
          {remarks.length > 0 && (
            <Titled title="Remarks">
              {remarks.map((each, i) => <Review key={i} task={task} review={each} />)}
            </Titled>
          )}
          {earlier.map((each) => (
            <Result key={each.number} task={task} result={each} title={`Result ${each.number}`} />
          ))}
          {task.late.map((each, i) => (
            <Result
              key={i}
              task={task}
              result={each}
              title={`Late result ${i + 1}: kept, not counted`}
            />
          ))}
        </div>
      </div>
      <aside aria-label="Its way so far">
        <Titled title="Route">
          <ol class="route">
            {task.route.map((each, i) => (
              <li key={i}>
                {ROUTE[each.step](each.by, each.note)}
                <small>
                  <When time={each.time} />
                </small>
              </li>
            ))}
          </ol>
        </Titled>
      </aside>
    </div>
  );
}

function situation(roster: Roster, task: Task): string {
  const owners = unique(awaitingApproval(roster, task).map(({ owner }) => owner));
  const words: Record<string, string> = {
    waiting: `Waits for approval from ${owners.join(" or ")}`,
    open: `Waits for ${task.takeover ? "anyone" : task.to} to claim it`,
    claimed: `${task.holder} holds it until ${new Date(task.until).toLocaleString()}`,
    returned: `Waits for a review from ${task.from}`,
    denied: "The owner does not allow it",
    declined: "Nobody is left to take it",
  };
  return words[phase(roster, task)] ?? "";
}

const ROUTE: Record<string, (by: string, note: string) => string> = {
  ask: (by, to) => `${by} asked ${to}`,
  decide: (by, verdict) => `${by} ${verdict === "allow" ? "approved" : "denied"} it`,
  claim: (by) => `${by} claimed it`,
  decline: (by) => `${by} declined`,
  checkpoint: (by) => `${by} made a checkpoint`,
  lapse: (by) => `${by}'s claim lapsed`,
  return: (by) => `${by} returned a result`,
  late: (by) => `${by} returned a result too late`,
  accept: (by) => `${by} accepted it`,
  challenge: (by) => `${by} challenged it`,
  verify: (by) => `${by} verified it`,
  reassign: (by, to) => `${by} reassigned it to ${to}`,
  deadline: (by) => `${by} changed the deadline`,
  repoint: (by) => `${by} gave its handoff a new link`,
  expire: () => "The deadline passed",
  cancel: (by) => by ? `${by} cancelled it` : "It ended when its asker was removed",
};

function Result({ task, result, title }: { task: Task; result: Stamped; title: string }) {
  const levels = standing(task, result);
  const reviews = task.reviews.filter((each) => each.result && each.result === result.number);
  return (
    <Titled title={title}>
      <div class="card stack">
        <div class="stack tight">
          <Signature record={result} />
          <Prose text={result.summary} />
        </div>
        {result.output && (
          <div class="delivered">
            <Document text={result.output} />
          </div>
        )}
        <ul class="items" aria-label="Criteria">
          {task.packet.doneWhen.map((text, index) => (
            <li key={index}>
              <Tag value={levels[index]} />
              <div class="body">
                <p dir="auto">{text}</p>
                {result.evidence.filter(({ criterion }: Json) => criterion === index)
                  .map(({ detail }: Json, i: number) => (
                    <p key={i} class="detail verbatim" dir="auto">{detail}</p>
                  ))}
              </div>
            </li>
          ))}
        </ul>
        <Runs runs={result.runs} />
        {reviews.map((each, i) => <Review key={i} task={task} review={each} />)}
      </div>
    </Titled>
  );
}

/** What was run. The page never runs it. */
function Runs({ runs = [] }: { runs?: Json[] }) {
  if (!runs.length) return null;
  return (
    <ul class="items" aria-label="Recorded runs">
      {runs.map(({ command, exit, output, commit, dirty }, i) => (
        <li key={i}>
          <span class="tag" data-value={exit ? "failed" : "passed"}>Exit {exit}</span>
          <div class="body">
            <code class="literal">{command}</code>
            {commit && <small>At {commit}{dirty && ", with uncommitted changes"}</small>}
          </div>
          {output && <Output text={output} open={exit !== 0} />}
        </li>
      ))}
    </ul>
  );
}

function Review({ task, review }: { task: Task; review: Stamped }) {
  const { type = "decide", by, verdict, reason, criteria = [], runs } = review;
  const checked = criteria.map((index: number) => task.packet.doneWhen[index]);
  return (
    <div class="remark stack tight">
      <strong>{type === "reassign" ? `${by} reassigned it` : ROUTE[type](by, verdict)}</strong>
      {reason && <p class="verbatim" dir="auto">{reason}</p>}
      {type === "verify" && <small>Confirmed: {checked.join("; ") || "no criterion"}</small>}
      <Runs runs={runs} />
      <Signature record={review} />
    </div>
  );
}

function Checkpoint({ record }: { record: Stamped }) {
  const lists: [string, string[]][] = [
    ["Decisions", record.decisions],
    ["Files touched", record.filesTouched],
    ["Next steps", record.nextSteps],
  ];
  return (
    <div class="remark stack tight">
      <Prose text={record.progress} />
      <dl class="facts packet">
        {lists.filter(([, texts]) => texts.length).flatMap(([name, texts]) => [
          <dt key={`name ${name}`}>{name}</dt>,
          <dd key={name} dir="auto">{texts.join("\n")}</dd>,
        ])}
      </dl>
      <Signature record={record} />
    </div>
  );
}
