/** What members wrote on a task: results, questions, reviews and checkpoints. */

import { useState } from "preact/hooks";
import type { Json } from "../../core/text.ts";
import { Lazy, loadMarkdown } from "../../ui/features.tsx";
import { Output } from "../../ui/items.tsx";
import { AsTyped } from "../../ui/typed.tsx";
import type { Roster, Stamped, Task } from "../core/events.ts";
import { standing } from "../core/life.ts";
import { ChangesAt } from "./diff.tsx";
import { Signature, Tag, Titled } from "./parts.tsx";
import { revealed, told } from "./words.ts";

const Said = ({ text }: { text: string }) => <AsTyped text={revealed(text)} />;

/** A result's output, which is the one text of a task that is Markdown. */
export function Delivered({ text }: { text: string }) {
  return (
    <div class="delivered">
      <Lazy load={loadMarkdown}>{({ Document }) => <Document text={text} />}</Lazy>
    </div>
  );
}

interface ResultProps {
  roster: Roster;
  task: Task;
  result: Stamped;
  /** Without one, it has its number. */
  title?: string;
}

export function Result({ roster, task, result, title }: ResultProps) {
  const reviews = task.reviews.filter((each) => each.result && each.result === result.number);
  const latest = result === task.results.at(-1);
  return (
    <Titled title={title ?? `${result.question ? "Question" : "Result"} ${result.number}`}>
      <div class="card stack">
        <div class="stack tight">
          <Signature record={result} />
          <Said text={result.summary} />
        </div>
        {result.output && <Delivered text={result.output} />}
        {!result.question && <Criteria task={task} result={result} />}
        <Runs runs={result.runs} />
        {result.handoff && <Work record={result} latest={latest} />}
        {result.handoff && latest && (
          <small>
            {task.packet.handoff && "These include any changes that came with the packet. "}
            <code>onward task apply {task.id}</code> brings them into a checkout.
          </small>
        )}
        {reviews.map((each, i) => <Review key={i} roster={roster} task={task} review={each} />)}
      </div>
    </Titled>
  );
}

/** The changes of an earlier record are fetched only if asked for. */
function Work({ record, latest }: { record: Stamped; latest: boolean }) {
  const [wanted, setWanted] = useState(false);
  if (latest || wanted) {
    return (
      <ChangesAt
        key={record.handoff.secret}
        pointer={record.handoff}
        unfolded={"summary" in record}
      />
    );
  }
  return (
    <button type="button" class="link more" onClick={() => setWanted(true)}>
      Show its changes
    </button>
  );
}

function Criteria({ task, result }: { task: Task; result: Stamped }) {
  const levels = standing(task, result);
  return (
    <ul class="items" aria-label="Criteria">
      {task.packet.doneWhen.map((text, index) => (
        <li key={index}>
          <Tag value={levels[index]} />
          <div class="body">
            <Said text={text} />
            {result.evidence.filter(({ criterion }: Json) => criterion === index)
              .map(({ detail }: Json, i: number) => (
                <p key={i} class="detail verbatim" dir="auto">{revealed(detail)}</p>
              ))}
          </div>
        </li>
      ))}
    </ul>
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

export function Review({ roster, task, review }: { roster: Roster; task: Task; review: Stamped }) {
  const { type = "decide", by, time, verdict = "", reason, criteria = [], runs } = review;
  const checked = criteria.map((index: number) => task.packet.doneWhen[index]);
  return (
    <div class="remark stack tight">
      <strong>{told(roster, task, { step: type, by, time, note: verdict })}</strong>
      {reason && <Said text={reason} />}
      {checked.length > 0 && <small>Confirmed: {checked.join("; ")}</small>}
      <Runs runs={runs} />
      <Signature record={review} />
    </div>
  );
}

/** A worker keeps only its `latest` checkpoint's changes. */
export function Checkpoint({ record, latest }: { record: Stamped; latest: boolean }) {
  const lists: [string, string[]][] = [
    ["Decisions", record.decisions],
    ["Files touched", record.filesTouched],
    ["Next steps", record.nextSteps],
  ];
  return (
    <div class="remark stack tight">
      <Said text={record.progress} />
      <dl class="facts packet">
        {lists.filter(([, texts]) => texts.length).flatMap(([name, texts]) => [
          <dt key={`name ${name}`}>{name}</dt>,
          <dd key={name} dir="auto">{revealed(texts.join("\n"))}</dd>,
        ])}
      </dl>
      {latest && record.handoff && <Work record={record} latest />}
      <Signature record={record} />
    </div>
  );
}
