/** A packet, shown exactly as an agent would get it, and the owner's decision on it. */

import { warnOf } from "../../client/warnings.ts";
import { Button, tell } from "../../ui/controls.tsx";
import { heldBack } from "../core/attention.ts";
import type { Task } from "../core/events.ts";
import { nextSteps } from "../core/life.ts";
import { named } from "../core/members.ts";
import { hasDenied, ruling } from "../core/rules.ts";
import { agentsOn, approve, deny } from "../owning.ts";
import type { Space } from "../space.ts";
import { Opener } from "./dialogs.tsx";
import { Diff, useChanges } from "./diff.tsx";
import { Field, Form } from "./form.tsx";
import { HandoffLink, Signature, Titled } from "./parts.tsx";
import { Checkpoint } from "./records.tsx";
import { askerOf, lapseOf, revealed } from "./words.ts";

export function Packet({ space, task }: { space: Space; task: Task }) {
  const changes = useChanges(task.packet.handoff);
  const waiting = heldBack(space.roster, task, space.me!).join(" or ");
  const [lapse, checkpoint] = [lapseOf(task), task.checkpoints.at(-1)];
  const approval = {
    class: "card approval stack",
    role: "group",
    "aria-label": "A request that waits for you",
  } as const;
  return (
    <Titled title="Packet">
      <div {...waiting ? approval : { class: "stack" }}>
        <div>
          {waiting && (
            <strong>
              {lapse ? `${lapse}. May ${waiting} take over?` : `${askerOf(task)} asks ${waiting}`}
            </strong>
          )}
          <Signature record={{ by: task.from, badge: task.badge, time: task.time }} />
        </div>
        <Facts space={space} task={task} />
        <Diff {...changes} />
        {waiting && checkpoint && (
          <div class="stack tight">
            <strong>{waiting} also gets this checkpoint, and the rest of this page</strong>
            <Checkpoint record={checkpoint} latest />
          </div>
        )}
        <Decision
          space={space}
          task={task}
          ready={changes.value !== undefined || Boolean(changes.refusal)}
        />
      </div>
    </Titled>
  );
}

/** Not as Markdown, which could hide words from the person that the agent would still read. */
function Facts({ space, task: { packet, deadline } }: { space: Space; task: Task }) {
  const { task, deliverable, doneWhen, context, files, handoff } = packet;
  const list = (texts: string[]) => (
    <ul>{texts.map((text, i) => <li key={i} dir="auto">{revealed(text)}</li>)}</ul>
  );
  const facts = {
    "Task": revealed(task),
    "Deliverable": revealed(deliverable),
    "Done when": list(doneWhen),
    "Context": revealed(context),
    "Files": files.length > 0 && (
      <>
        <div class="literal">{list(files)}</div>
        <small>Names only: nothing is read or granted.</small>
      </>
    ),
    "Handoff": handoff && (
      <>
        <HandoffLink space={space} {...handoff} />{" "}
        <small>
          version {handoff.version}, seal <code>{handoff.seal}</code>
        </small>
      </>
    ),
    "Deadline": deadline > 0 && new Date(deadline).toLocaleString(),
  };
  return (
    <dl class="facts packet">
      {Object.entries(facts).filter(([, value]) => value).flatMap(([name, value]) => [
        <dt key={`name ${name}`}>{name}</dt>,
        <dd key={name} dir="auto">{value}</dd>,
      ])}
    </dl>
  );
}

/** `ready`: all that an approval would cover is on the screen. */
function Decision({ space, task, ready }: { space: Space; task: Task; ready: boolean }) {
  const { roster } = space;
  const me = space.me!;
  const agents = nextSteps(roster, task, me).includes("decide") ? agentsOn(space, task) : [];
  const denied = hasDenied(task, me.name);
  const holds = agents.includes(task.holder);
  // No approval overrides a deny rule.
  const undecided = { ...task, decisions: [] };
  const reachable = agents.some((name) =>
    ruling(roster, undecided, named(roster, name)!) !== "deny"
  );
  const canApprove = heldBack(roster, task, me).length > 0 || (denied && reachable);
  const canDeny = agents.length > 0 && (!denied || holds);
  const effect = holds
    ? `${task.holder} is working on it. This ends the claim, and nothing that it returns counts.`
    : task.state === "returned"
    ? "The result that was returned stands. This keeps your agents from any further round."
    : "Your agents cannot read or take it, whatever your rules say later.";
  return (
    <div class="row end decision">
      <Opener
        space={space}
        id={`${task.id} deny`}
        label="Deny"
        title="Deny this request to your agents"
        withdrawn={!canDeny}
      >
        {(keptAs, close) => (
          <Form
            verb="Deny"
            keptAs={keptAs}
            action={async ({ reason }) => {
              await deny(space, task, reason);
              close();
              const stands = space.task(task.id)!.state === "returned";
              tell(stands ? "Denied. The result that was already returned stands" : "Denied");
              await warnOf({ reason });
            }}
          >
            <p>{effect}</p>
            <Field name="reason" label="Reason" hint="The asker sees it" />
          </Form>
        )}
      </Opener>
      {canApprove && (
        <Button
          class="primary"
          disabled={!ready}
          action={() => approve(space, task).then(() => tell("Approved"))}
        >
          Approve
        </Button>
      )}
    </div>
  );
}
