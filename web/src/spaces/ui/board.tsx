/** A space's board: what waits for me, the tasks by state, the handoffs, members and rules. */

import { Tabs } from "../../ui/tabs.tsx";
import { present } from "../core/members.ts";
import type { Space } from "../space.ts";
import { Ask } from "./ask.tsx";
import { Columns } from "./columns.tsx";
import { Handoffs } from "./handoffs.tsx";
import { HostedNotice } from "./parts.tsx";
import { Members } from "./people.tsx";
import { usePlace, useReturn } from "./place.ts";
import { Rules } from "./rules.tsx";
import { Waiting } from "./waiting.tsx";

export function Board({ space }: { space: Space }) {
  const { roster } = space;
  const [tab, setTab] = usePlace(space, "tab", "tasks");
  useReturn(space);
  const tabs = [
    { name: "tasks", label: "Tasks", count: space.waiting.value.length, urgent: true },
    { name: "handoffs", label: "Handoffs" },
    { name: "members", label: "Members", count: present(roster).length },
    { name: "rules", label: "Rules" },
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
      <Tabs tabs={tabs} current={tab} onChange={setTab}>
        <div class="stack">
          {tab === "tasks" && <Waiting space={space} />}
          <HostedNotice roster={roster} />
          {tab === "tasks" && <Columns space={space} />}
          {tab === "handoffs" && <Handoffs space={space} />}
          {tab === "members" && <Members space={space} />}
          {tab === "rules" && <Rules space={space} />}
        </div>
      </Tabs>
    </>
  );
}
