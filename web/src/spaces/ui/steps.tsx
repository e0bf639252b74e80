/** The steps that I can take on a task. LIFE says which; this table says what each asks for. */

import type { ComponentChildren } from "preact";
import { Refusal } from "../../core/refusal.ts";
import type { Json } from "../../core/text.ts";
import { STALLED } from "../core/attention.ts";
import type { Task } from "../core/events.ts";
import { isQuestion, nextSteps, phase } from "../core/life.ts";
import { newEvent, type Space } from "../space.ts";
import { Recipient } from "./ask.tsx";
import { StepButton } from "./dialogs.tsx";
import { Field, Fixed, lines, Tick, timeFrom, type Values } from "./form.tsx";
import { Delivered } from "./records.tsx";

interface Step {
  verb: string;
  title: string;
  leads?: boolean;
  form?: ComponentChildren;
  /** The event's own fields. Without this, they are the form's values as they are. */
  fields?(given: Values): Json;
}

function stepsOn({ roster, me }: Space, task: Task): Record<string, Step> {
  const { doneWhen } = task.packet;
  // A review is of the result that the person was reading.
  const judged = <Fixed name="result" value={String(task.results.at(-1)?.number)} />;
  const stalled = STALLED.includes(phase(roster, task)) && task.owner === me!.name;
  const why = <Field name="reason" label="Reason" />;
  const review = ({ result, reason }: Values) => ({ result: Number(result), reason });
  return {
    accept: {
      verb: "Accept",
      title: "Accept this result",
      leads: true,
      form: <>{judged}{why}</>,
      fields: review,
    },
    challenge: isQuestion(task)
      ? {
        verb: "Reply",
        title: "Reply to this question",
        leads: true,
        form: (
          <>
            {judged}
            <Field name="reason" label="Your reply" hint="The work goes on with it" required />
          </>
        ),
        fields: review,
      }
      : {
        verb: "Challenge",
        title: "Challenge this result",
        form: (
          <>
            {judged}
            <Field name="reason" label="Reason" hint="The task reopens with it" required />
          </>
        ),
        fields: review,
      },
    verify: {
      verb: "Verify",
      title: "Tick what you have checked yourself",
      form: (
        <>
          {judged}
          {doneWhen.map((text, i) => <Tick key={i} name={String(i)}>{text}</Tick>)}
          <Field name="reason" label="How you checked" />
        </>
      ),
      fields(given) {
        const criteria = [...doneWhen.keys()].filter((i) => given[i]);
        if (criteria.length) return { ...review(given), criteria, runs: [] };
        throw new Refusal("invalid_input", "Nothing was verified. Tick what you have checked.");
      },
    },
    claim: { verb: "Claim", title: "Do this task yourself", leads: task.to === me!.name },
    return: {
      verb: "Return",
      title: "Return your result",
      leads: true,
      form: (
        <>
          <Field name="summary" label="Summary" required />
          <Field
            name="output"
            label="Output"
            hint="Markdown"
            preview={(text) =>
              text && (
                <details>
                  <summary>Preview</summary>
                  <Delivered text={text} />
                </details>
              )}
          />
          {doneWhen.map((text, i) => (
            <Field key={i} name={String(i)} label={`Evidence: ${text}`} required />
          ))}
        </>
      ),
      fields({ summary, output, ...details }) {
        const evidence = doneWhen.map((_, i) => ({ criterion: i, detail: details[i] }));
        return { summary, output, evidence, runs: [] };
      },
    },
    checkpoint: {
      verb: "Checkpoint",
      title: "Record where the work stands",
      form: (
        <>
          <Field name="progress" label="Progress" required />
          <Field name="next" label="Next steps" hint="One a line" />
        </>
      ),
      fields({ progress, next }) {
        return { progress, decisions: [], filesTouched: [], nextSteps: lines(next) };
      },
    },
    decline: { verb: "Decline", title: "Decline this task", form: why },
    reassign: {
      verb: "Reassign",
      title: "Ask someone else",
      leads: stalled,
      form: (
        <>
          <Recipient roster={roster} asker={task.from} />
          {why}
        </>
      ),
    },
    deadline: {
      verb: "Set a deadline",
      title: "Change the deadline",
      leads: task.state === "expired",
      form: <Field name="deadline" label="Deadline, or empty for none" time />,
      fields: ({ deadline }) => ({ deadline: timeFrom(deadline) }),
    },
    cancel: { verb: "Cancel the task", title: "Cancel this task for good", form: why },
  };
}

export function Steps({ space, task }: { space: Space; task: Task }) {
  const possible = nextSteps(space.roster, task, space.me!)
    .filter((type) => !isQuestion(task) || !["accept", "verify"].includes(type));
  const steps = Object.entries(stepsOn(space, task));
  return (
    <div class="row" role="group" aria-label="Steps">
      {steps.map(([type, { verb, title, leads, form, fields }]) => (
        <StepButton
          key={type}
          space={space}
          id={`${task.id} ${type}`}
          class={leads ? "primary" : undefined}
          verb={verb}
          title={title}
          withdrawn={!possible.includes(type)}
          event={(given) => newEvent(type, { task: task.id, ...fields?.(given) ?? given })}
        >
          {form}
        </StepButton>
      ))}
    </div>
  );
}
