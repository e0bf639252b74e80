/** A person asks for a piece of work. */

import { ANYONE } from "spec/constants/spaces.ts";
import { random, toHex } from "../../core/bytes.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Roster } from "../core/events.ts";
import { present } from "../core/members.ts";
import { pointerTo } from "../pointers.ts";
import { lastKnown } from "../sharing.ts";
import { newEvent, type Space } from "../space.ts";
import { StepButton } from "./dialogs.tsx";
import { Field, lines, timeFrom, type Values } from "./form.tsx";
import { roleOf } from "./parts.tsx";

export function Recipient({ roster, asker }: { roster: Roster; asker: string }) {
  const others = present(roster).filter(({ name }) => name !== asker)
    .map((each): [string, string] => [each.name, `${each.name} (${roleOf(each)})`]);
  return <Field name="to" label="To" options={[[ANYONE, "Anyone"], ...others]} />;
}

function secretOf({ handoffs }: Space, code: string): string {
  const found = handoffs.find((each) => each.code === code);
  if (found) return found.secret;
  throw new Refusal("unknown_code", "That handoff is no longer listed. Choose another, or none.");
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
        ...rest.handoff && { handoff: await pointerTo(secretOf(space, rest.handoff)) },
      },
      deadline: timeFrom(rest.deadline),
      claimSeconds: roster.claimSeconds,
    });
  const listed = handoffs.flatMap(({ secret, title, code }): [string, string][] => {
    const latest = lastKnown(secret);
    return latest === "gone" ? [] : [[code, (latest?.title ?? title) || code]];
  });
  return (
    <StepButton
      space={space}
      id="ask"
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
      {space.position.state.handoffs.size > 0 && (
        <Field name="handoff" label="Handoff" options={[["", "None"], ...listed]} />
      )}
      <Field name="deadline" label="Deadline" time />
    </StepButton>
  );
}
