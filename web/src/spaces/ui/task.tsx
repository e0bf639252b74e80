/** One task: its packet, results, checkpoints and route. */

import { useEffect } from "preact/hooks";
import { Refusal } from "../../core/refusal.ts";
import { excerpt } from "../../core/text.ts";
import { When } from "../../ui/controls.tsx";
import { follow } from "../../ui/router.ts";
import { heldBack } from "../core/attention.ts";
import type { Task } from "../core/events.ts";
import type { Space } from "../space.ts";
import { Packet } from "./packet.tsx";
import { boardUrl, Failed, Tag, Titled } from "./parts.tsx";
import { focusHeading } from "./place.ts";
import { Checkpoint, Result, Review } from "./records.tsx";
import { Steps } from "./steps.tsx";
import { revealed, situation, stateOf, told } from "./words.ts";

export function TaskScreen({ space, id }: { space: Space; id: string }) {
  const { roster } = space;
  const task = space.task(id);
  // The link that led here is gone, and so is a button once its step is taken.
  const mine = task?.route.filter(({ by }) => by === space.me!.name).length;
  useEffect(focusHeading, [mine]);
  const back = <a href={boardUrl(space.seat.id)} onClick={follow}>← {roster.name}</a>;
  if (!task) {
    const refusal = new Refusal("unknown_task", `${roster.name} has no such task. Pick one there.`);
    return <Failed title="No such task" refusal={refusal}>{back}</Failed>;
  }
  const [latest, ...earlier] = task.results.toReversed();
  const deciding = heldBack(roster, task, space.me!).length > 0;
  // While I decide, the latest checkpoint is part of the request.
  const checkpoints = task.checkpoints.toReversed().slice(deciding ? 1 : 0);
  const isWork = (time: number) =>
    time === task.checkpoints.at(-1)!.time && time > (latest?.time ?? 0);
  const remarks = [...task.decisions, ...task.reviews.filter((each) => !each.result)]
    .filter(({ reason }) => reason).sort((a, b) => a.time - b.time);
  const about = { roster, task };
  return (
    <div class="with-actions">
      <div class="stack">
        <header class="stack tight">
          <p class="row spread">
            {back}
            <Next space={space} task={task} />
          </p>
          <h1 class="objective long task-title" dir="auto" tabIndex={-1}>
            {revealed(excerpt(task.packet.task, 160))}
          </h1>
          <div class="row meta" role="status">
            <Tag value={stateOf(roster, task)} />
            <span>{situation(roster, task)}</span>
            <code>{task.id}</code>
          </div>
        </header>
        <Steps space={space} task={task} />
        <div class="sections">
          {latest && <Result key={latest.number} {...about} result={latest} />}
          <Packet space={space} task={task} />
          {checkpoints.length > 0 && (
            <Titled title="Checkpoints">
              {checkpoints.map((each) => (
                <Checkpoint
                  key={task.checkpoints.indexOf(each)}
                  record={each}
                  latest={isWork(each.time)}
                />
              ))}
            </Titled>
          )}
          {remarks.length > 0 && (
            <Titled title="Remarks">
              {remarks.map((each, i) => <Review key={i} {...about} review={each} />)}
            </Titled>
          )}
          {earlier.map((each) => <Result key={each.number} {...about} result={each} />)}
          {task.late.map((each, i) => (
            <Result
              key={`late ${i}`}
              {...about}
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
                {told(roster, task, each)}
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

/** The next of what waits for me. */
function Next({ space, task }: { space: Space; task: Task }) {
  const all = space.waiting.value;
  const next = all[all.findIndex((each) => each.task.id === task.id) + 1] ?? all[0];
  if (!next || next.task.id === task.id) return null;
  return <a href={boardUrl(space.seat.id, next.task.id)} onClick={follow}>Next for you →</a>;
}
