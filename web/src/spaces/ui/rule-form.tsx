/** Writing one rule, and seeing what a change does before it is saved. */

import { MAX_PATTERNS } from "spec/constants/spaces.ts";
import { useState } from "preact/hooks";
import { Refusal, refused } from "../../core/refusal.ts";
import { excerpt, same } from "../../core/text.ts";
import { Notice } from "../../ui/controls.tsx";
import { counted } from "../../ui/time.ts";
import type { Effect, Member, Rule } from "../core/events.ts";
import { named, present } from "../core/members.ts";
import { asMeant, asShown, type Flaw, flaws } from "../core/rule-edits.ts";
import { isWithin, type Proposal, propose, saveRules } from "../owning.ts";
import type { Space } from "../space.ts";
import { Field, Form, lines, type Values } from "./form.tsx";
import { askerOf, revealed } from "./words.ts";

export function flawInWords({ kind, first }: Flaw): string {
  return {
    never: `Rule ${first} fits first, so this one never counts.`,
    partly: `Rule ${first} fits first, and is laxer on some requests that this one names.`,
    folder: "It names a folder, but none of the files in it.",
  }[kind];
}

export function LetThrough({ through }: Proposal) {
  if (!through.length) return <p>This lets no present request through.</p>;
  return (
    <Notice
      tone="warning"
      title={`This lets ${counted(through.length, "present request")} through`}
    >
      <ul class="through" aria-label="Requests that this lets through" tabIndex={0}>
        {through.map(({ task, names }) => (
          <li key={task.id}>
            <bdi>{revealed(excerpt(task.packet.task, 120))}</bdi>
            <small>
              {askerOf(task)} → {names.join(", ")}
              {task.packet.files.length > 0 &&
                ` · ${revealed(excerpt(task.packet.files.join(", "), 120))}`}
            </small>
          </li>
        ))}
      </ul>
      <small>To keep one out, open it and deny it first.</small>
    </Notice>
  );
}

/** Saves only what the person has seen. If more would get through by now, it shows that instead. */
export async function saveSeen(space: Space, seen: Proposal, show: (fresh: Proposal) => void) {
  await saveRules(space, seen).catch((error) => {
    if (refused(error, "stale_preview")) show(propose(space, seen.rules));
    throw error;
  });
}

function ruleFrom({ roster }: Space, { effect, from, agent, deliverable, files }: Values): Rule {
  const gone = [from, agent].find((name) => name && !named(roster, name)?.keys.length);
  if (gone) throw new Refusal("unknown_agent", `${gone} is no longer a member. Choose another.`);
  const rule = asMeant({ effect: effect as Effect, from, agent, deliverable, files: lines(files) });
  if (rule.files.length <= MAX_PATTERNS) return rule;
  throw new Refusal(
    "invalid_input",
    `A rule holds ${MAX_PATTERNS} patterns, and a folder may take two. Split it up.`,
  );
}

interface Props {
  space: Space;
  /** The rule to replace. Without one, the new rule goes last. */
  old?: Rule;
  keptAs: string;
  saved(change: Proposal): void;
}

export function RuleForm({ space, old, keptAs, saved }: Props) {
  const [seen, setSeen] = useState<Proposal & { place: number; flaw?: Flaw }>();
  const [me, everyone] = [space.me!, present(space.roster)];
  const names = (members: Member[]) => members.map(({ name }): [string, string] => [name, name]);
  const mine = everyone.filter(({ kind, owner }) => kind === "agent" && owner === me.name);

  const action = async (values: Values) => {
    await space.sync();
    const [rule, { rules }] = [ruleFrom(space, values), space.me!];
    const replaced = (each: Rule) => same(each, old) || same(asMeant(each), rule);
    const others = rules.filter((each) => !replaced(each));
    const own = rules.findIndex(replaced);
    const place = values.place ? Number(values.place) : own < 0 ? others.length : own;
    const change = propose(space, others.toSpliced(place, 0, rule));
    const flaw = flaws(space.roster, change.rules).find(({ number }) => number === place + 1);
    const show = (fresh: Proposal) => setSeen({ ...fresh, place, flaw });
    if ((flaw || change.through.length) && !(seen && isWithin(change, seen))) {
      show(change);
      return false;
    }
    await saveSeen(space, change, show);
    saved(change);
  };
  const verb = seen?.through.length ? "Save and let through" : seen ? "Save it there" : "Save";
  return (
    <div onInput={() => setSeen(undefined)}>
      <Form verb={verb} keptAs={keptAs} action={action}>
        <Field
          name="effect"
          label="Effect"
          initial={old?.effect}
          options={[["allow", "Allow"], ["ask", "Ask me"], ["deny", "Deny"]]}
        />
        <Field
          name="from"
          label="From"
          initial={old?.from}
          options={[["", "Anyone"], ...names(everyone)]}
        />
        <Field
          name="agent"
          label="To"
          initial={old?.agent}
          options={[["", "Any agent of mine"], ...names(mine)]}
        />
        <Field name="deliverable" label="Deliverable" initial={old?.deliverable} hint="Any" line />
        <Field
          name="files"
          label="Files"
          initial={old && asShown(old).files.join("\n")}
          hint="Any. One a line, such as docs/ or *.key"
        />
        <small>The deliverable and the files are the asker's own description of a request.</small>
        {seen && <input type="hidden" name="place" value={seen.place} />}
        {seen?.flaw && (
          <Notice tone="warning" title={flawInWords(seen.flaw)}>
            <div class="row">
              <button type="submit" name="place" value={seen.flaw.first - 1}>
                Put it before rule {seen.flaw.first}
              </button>
            </div>
          </Notice>
        )}
        {seen && seen.through.length > 0 && <LetThrough {...seen} />}
      </Form>
    </div>
  );
}
