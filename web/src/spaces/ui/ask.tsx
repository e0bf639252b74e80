/** A person asks for a piece of work. */

import { ANYONE } from "spec/constants/spaces.ts";
import { random, toHex } from "../../core/bytes.ts";
import type { Roster } from "../core/events.ts";
import { present } from "../core/members.ts";
import { pointerTo } from "../pointers.ts";
import { newEvent, type Space } from "../space.ts";
import { Field, lines, StepButton, timeFrom, type Values } from "./form.tsx";
import { roleOf } from "./parts.tsx";

export function Recipient({ roster, asker }: { roster: Roster; asker: string }) {
  const others = present(roster).filter(({ name }) => name !== asker)
    .map((each): [string, string] => [each.name, `${each.name} (${roleOf(each)})`]);
  return <Field name="to" label="To" options={[[ANYONE, "Anyone"], ...others]} />;
}

export function Ask({ space }: { space: Space }) {
  const { roster, handoffs } = space;
  const event = async ({ to, task, deliverable, context, ...rest }: Values) =>
    newEvent("ask", {
      task: `t${toHex(random(5))}`,
      to,
      packet: {
        task,
        deliverable,
        doneWhen: lines(rest.doneWhen),
        context,
        files: lines(rest.files),
        ...rest.handoff && { handoff: await pointerTo(rest.handoff) },
      },
      deadline: timeFrom(rest.deadline),
      claimSeconds: roster.claimSeconds,
    });
  const listed = handoffs.map((
    { secret, title, code },
  ): [string, string] => [secret, title || code]);
  return (
    <StepButton
      space={space}
      class="primary"
      verb="Ask"
      title="Ask for a piece of work"
      event={event}
    >
      <Recipient roster={roster} asker={space.me!.name} />
      <Field name="task" label="Task" hint="What to do" required />
      <Field name="deliverable" label="Deliverable" hint="document, code, answer…" required line />
      <Field name="doneWhen" label="Done when" hint="One criterion a line" required />
      <Field name="context" label="Context" />
      <Field name="files" label="Files" hint="One name a line. Nothing is read or granted" />
      {listed.length > 0 && (
        <Field name="handoff" label="Handoff" options={[["", "None"], ...listed]} />
      )}
      <Field name="deadline" label="Deadline" time />
    </StepButton>
  );
}
