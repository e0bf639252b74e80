/** The one short list of all that waits for me. */

import { excerpt } from "../../core/text.ts";
import { When } from "../../ui/controls.tsx";
import { follow } from "../../ui/router.ts";
import type { Need } from "../core/attention.ts";
import type { Space } from "../space.ts";
import { NotifySwitch } from "./alerts.tsx";
import { boardUrl } from "./parts.tsx";
import { usePlace } from "./place.ts";
import { causeOf, revealed } from "./words.ts";

const ROWS = 5;
const MORE = 25;

const VERBS: Record<Need, string> = {
  approve: "Approve",
  answer: "Answer",
  review: "Review",
  reassign: "Reassign",
  do: "Do",
};

/** Nothing is decided here: a row leads to the whole request. */
export function Waiting({ space }: { space: Space }) {
  const all = space.waiting.value;
  const [kind, setKind] = usePlace(space, "need", "");
  const [count, setCount] = usePlace(space, "rows", ROWS);
  const kinds = Map.groupBy(all, ({ need }) => need);
  const chosen = kinds.get(kind as Need) ?? all;
  return (
    <section class="waiting stack tight" aria-label="Waits for you">
      <div class="row spread">
        <h2 aria-live="polite">
          {all.length ? "Waits for you " : "Nothing waits for you"}
          {all.length > 0 && <span class="count urgent">{all.length}</span>}
        </h2>
        <NotifySwitch />
      </div>
      {kinds.size > 1 && all.length > ROWS && (
        <div class="row kinds" role="group" aria-label="Show only">
          {[...kinds].map(([need, { length }]) => (
            <button
              key={need}
              type="button"
              aria-pressed={need === kind}
              onClick={() => setKind(need === kind ? "" : need)}
            >
              {length} to {need}
            </button>
          ))}
        </div>
      )}
      {all.length > 0 && (
        <ul>
          {(all.length > ROWS ? chosen : all).slice(0, count).map(({ task, need }) => (
            <li key={task.id}>
              <a
                href={boardUrl(space.seat.id, task.id)}
                onClick={follow}
                data-place={`waiting ${task.id}`}
              >
                <span class="tag" data-need={need}>{VERBS[need]}</span>
                <strong dir="auto">{revealed(excerpt(task.packet.task, 160))}</strong>
                <small>
                  {causeOf(space.roster, task, need, space.me!)} ·{" "}
                  <When time={task.route.at(-1)!.time} />
                </small>
              </a>
            </li>
          ))}
        </ul>
      )}
      {chosen.length > ROWS && (
        <button
          type="button"
          class="link more"
          onClick={() => setCount(chosen.length > count ? count + MORE : ROWS)}
        >
          {chosen.length > count ? `Show more (${chosen.length - count} left)` : "Show fewer"}
        </button>
      )}
    </section>
  );
}
