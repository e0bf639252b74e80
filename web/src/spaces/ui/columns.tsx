/** Every task by state, with search and filters. */

import { FINISHED } from "spec/constants/spaces.ts";
import { useMemo } from "preact/hooks";
import { excerpt, grouped } from "../../core/text.ts";
import { When } from "../../ui/controls.tsx";
import { follow } from "../../ui/router.ts";
import { counted } from "../../ui/time.ts";
import { STALLED } from "../core/attention.ts";
import type { Task } from "../core/events.ts";
import { phase, standing } from "../core/life.ts";
import { named } from "../core/members.ts";
import type { Space } from "../space.ts";
import { Badge, boardUrl, Tag } from "./parts.tsx";
import { usePlace } from "./place.ts";
import { revealed, stateOf } from "./words.ts";

const COLUMNS = {
  "Asked": ["waiting", "open"],
  "In progress": ["claimed"],
  "In review": ["returned"],
  "Back with the asker": STALLED,
  "Closed": FINISHED,
};
const COLUMN_OF = new Map(
  Object.entries(COLUMNS).flatMap(([title, phases]) => phases.map((each) => [each, title])),
);
const MORE = 25;

const plain = (text: string) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‘’]/g, "'").toLowerCase();

// A task never changes in place, so its words are worked out once.
const searchable = new WeakMap<Task, string>();

function wordsOf(task: Task): string {
  if (!searchable.has(task)) {
    const { packet, route, checkpoints, results, reviews, decisions } = task;
    const texts = [
      [task.id, task.from, task.owner, task.to, packet.task, packet.deliverable, packet.context],
      [...packet.doneWhen, ...packet.files, ...route.map(({ by }) => by)],
      [...checkpoints.map(({ progress }) => progress), ...results.map(({ summary }) => summary)],
      [...reviews, ...decisions].map(({ reason }) => reason),
    ];
    searchable.set(task, plain(texts.flat().join("\n")));
  }
  return searchable.get(task)!;
}

export function Columns({ space }: { space: Space }) {
  const { roster } = space;
  const [query, setQuery] = usePlace(space, "query", "");
  const [only, setOnly] = usePlace(space, "column", "");
  const [who, setWho] = usePlace(space, "who", "");
  const tasks = useMemo(() => space.tasks, [space.info.value]);
  const words = plain(query).split(/\s+/).filter(Boolean);
  const isWho = (name: string) => name === who || named(roster, name)?.owner === who;
  const found = tasks
    .filter((task) => words.every((word) => wordsOf(task).includes(word)))
    .filter((task) => !who || isWho(task.to) || task.route.some(({ by }) => isWho(by)));
  const byColumn = Map.groupBy(found, (task) => COLUMN_OF.get(phase(roster, task)));
  const titles = Object.keys(COLUMNS).filter((title) => !only || title === only);
  const matching = only ? byColumn.get(only)?.length ?? 0 : found.length;
  const filtered = Boolean(words.length || only || who);
  return (
    <div class="stack tight">
      <div class="filters" role="search">
        <input
          type="search"
          aria-label="Search the tasks"
          placeholder="Search the tasks"
          spellcheck={false}
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <select
          aria-label="State"
          value={only}
          onInput={(event) => setOnly(event.currentTarget.value)}
        >
          <option value="">Any state</option>
          {Object.keys(COLUMNS).map((title) => <option key={title}>{title}</option>)}
        </select>
        <select
          aria-label="Member"
          value={who}
          onInput={(event) => setWho(event.currentTarget.value)}
        >
          <option value="">Any member</option>
          {roster.members.map(({ name }) => <option key={name} value={name}>{name}</option>)}
        </select>
      </div>
      <div class="row">
        <small role="status">
          {filtered && `${grouped(matching)} of ${counted(tasks.length, "task")}`}
        </small>
        {filtered && (
          <button
            type="button"
            class="link more"
            onClick={() => [setQuery, setOnly, setWho].forEach((set) => set(""))}
          >
            Clear the filters
          </button>
        )}
      </div>
      <div class="board">
        {titles.map((title) => (
          <Column
            key={title + only}
            space={space}
            title={title}
            tasks={byColumn.get(title) ?? []}
            alone={Boolean(only)}
          />
        ))}
      </div>
    </div>
  );
}

function Column(props: { space: Space; title: string; tasks: Task[]; alone: boolean }) {
  const { space, title, tasks, alone } = props;
  // On a phone the columns lie below each other.
  const first = alone ? MORE : matchMedia("(width < 36rem)").matches ? 3 : 10;
  const [more, setMore] = usePlace(space, `cards ${title}`, 0);
  const shown = first + more;
  return (
    <section class="stack tight" aria-label={title}>
      <h2 class="row">
        {title} <span class="count">{grouped(tasks.length)}</span>
      </h2>
      {tasks.slice(0, shown).map((task) => <Card key={task.id} space={space} task={task} />)}
      {tasks.length > first && (
        <button
          type="button"
          onClick={() => setMore(tasks.length > shown ? more + MORE : 0)}
        >
          {tasks.length > shown ? "Show older tasks" : "Show fewer"}
        </button>
      )}
    </section>
  );
}

function Card({ space, task }: { space: Space; task: Task }) {
  const result = task.results.at(-1);
  const answered = result && ["returned", "accepted"].includes(task.state);
  const levels = standing(task);
  return (
    <a
      class="task-card stack tight"
      href={boardUrl(space.seat.id, task.id)}
      onClick={follow}
      data-place={task.id}
    >
      <strong dir="auto">{revealed(excerpt(task.packet.task, 120))}</strong>
      <small>
        <bdi>{task.from}</bdi> →{" "}
        <bdi>{task.holder || (answered ? result.by : task.takeover ? "anyone" : task.to)}</bdi> ·
        {" "}
        <When time={task.route.at(-1)!.time} />
        {answered && !result.question &&
          ` · ${levels.filter((each) => each === "verified").length} of ${levels.length} verified`}
      </small>
      <span class="row">
        <Tag value={stateOf(space.roster, task)} />
        <Badge badge={answered ? result.badge : task.badge} />
      </span>
    </a>
  );
}
