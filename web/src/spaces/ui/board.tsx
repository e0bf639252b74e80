/** A space's board: what waits for me, the tasks by state, the handoffs and the members. */

import { useState } from "preact/hooks";
import { excerpt } from "../../core/text.ts";
import { When } from "../../ui/controls.tsx";
import { follow } from "../../ui/router.ts";
import { Tabs } from "../../ui/tabs.tsx";
import type { Task } from "../core/events.ts";
import { phase, standing } from "../core/life.ts";
import { present } from "../core/members.ts";
import type { Space } from "../space.ts";
import { Ask } from "./ask.tsx";
import { Approval, waitingFor } from "./packet.tsx";
import { Badge, boardUrl, HandoffLink, HostedNotice, Tag } from "./parts.tsx";
import { Members, Rules } from "./people.tsx";

const COLUMNS = {
  "Asked": ["waiting", "open"],
  "In progress": ["claimed"],
  "In review": ["returned"],
  "Closed": ["accepted", "cancelled", "expired", "denied", "declined"],
};
const CARDS = 20;

export function Board({ space }: { space: Space }) {
  const { roster, tasks, handoffs } = space;
  const [tab, setTab] = useState("tasks");
  const waiting = tasks.filter((task) => waitingFor(space, task).length).reverse();
  const byColumn = Map.groupBy(tasks, (task) => {
    const shown = phase(roster, task);
    return Object.entries(COLUMNS).find(([, phases]) => phases.includes(shown))![0];
  });
  const tabs = [
    { name: "tasks", label: "Tasks", count: tasks.length },
    { name: "handoffs", label: "Handoffs", count: handoffs.length },
    { name: "members", label: "Members", count: present(roster).length },
  ];
  return (
    <>
      <header class="row spread">
        <div>
          <h1>{roster.name}</h1>
          <p class="muted">You are {space.me!.name}</p>
        </div>
        <Ask space={space} />
      </header>
      <HostedNotice roster={roster} />
      <div class="stack" aria-live="polite">
        {waiting.slice(0, CARDS).map((task) => (
          <Approval
            key={task.id}
            space={space}
            task={task}
          />
        ))}
        {waiting.length > CARDS && <p>{waiting.length - CARDS} more requests wait for you.</p>}
      </div>
      <Tabs tabs={tabs} current={tab} onChange={setTab}>
        {tab === "tasks" && (
          <div class="board">
            {Object.keys(COLUMNS).map((title) => (
              <Column key={title} space={space} title={title} tasks={byColumn.get(title) ?? []} />
            ))}
          </div>
        )}
        {tab === "handoffs" && <Handoffs space={space} />}
        {tab === "members" && (
          <div class="people">
            <Members space={space} />
            <Rules space={space} />
          </div>
        )}
      </Tabs>
    </>
  );
}

function Column({ space, title, tasks }: { space: Space; title: string; tasks: Task[] }) {
  const [shown, setShown] = useState(CARDS);
  return (
    <section class="stack tight" aria-label={title}>
      <h2 class="row">
        {title} <span class="count">{tasks.length}</span>
      </h2>
      {tasks.slice(0, shown).map((task) => <Card key={task.id} space={space} task={task} />)}
      {tasks.length > shown && (
        <button type="button" onClick={() => setShown(shown * 4)}>Show older tasks</button>
      )}
    </section>
  );
}

function Card({ space, task }: { space: Space; task: Task }) {
  const result = task.results.at(-1);
  const answered = result && ["returned", "accepted"].includes(task.state);
  const levels = standing(task);
  return (
    <a class="task-card stack tight" href={boardUrl(space.seat.id, task.id)} onClick={follow}>
      <strong dir="auto">{excerpt(task.packet.task, 120)}</strong>
      <small>
        <bdi>{task.from}</bdi> →{" "}
        <bdi>{task.holder || (answered ? result.by : task.takeover ? "anyone" : task.to)}</bdi> ·
        {" "}
        <When time={task.route.at(-1)!.time} />
        {answered &&
          ` · ${levels.filter((each) => each === "verified").length} of ${levels.length} verified`}
      </small>
      <span class="row">
        <Tag value={phase(space.roster, task)} />
        <Badge badge={answered ? result.badge : task.badge} />
      </span>
    </a>
  );
}

function Handoffs({ space }: { space: Space }) {
  const { handoffs } = space;
  if (!handoffs.length) {
    return <p class="muted">A handoff that is saved or shared in this space appears here.</p>;
  }
  return (
    <ul class="items listing">
      {handoffs.map(({ code, secret, title, by, time }) => (
        <li key={code}>
          <code class="tag">{code}</code>
          <div class="body">
            <HandoffLink secret={secret} title={title} />
            <small>
              <bdi>{by}</bdi>, <When time={time} />
              {secret[0] === "v" && " · view only"}
            </small>
            {space.isExposed(secret) && (
              <small>
                A removed member still holds this link. <code>onward space replace {code}</code>
                {" "}
                moves it to a new one.
              </small>
            )}
          </div>
        </li>
      ))}
    </ul>
  );
}
