/** An owner's say over their agents: deciding on a task, and changing the rules. */

import { Refusal } from "../core/refusal.ts";
import { same, unique } from "../core/text.ts";
import { heldBack } from "./core/attention.ts";
import type { Rule, Task } from "./core/events.ts";
import { named, present } from "./core/members.ts";
import { letThrough } from "./core/rule-edits.ts";
import { isOffered } from "./core/rules.ts";
import { newEvent, type Space } from "./space.ts";

/** My agents that hold this task or could take it. */
export function agentsOn({ roster, me }: Space, task: Task): string[] {
  return present(roster).filter(({ kind, owner }) => kind === "agent" && owner === me!.name)
    .map(({ name }) => name).filter((name) => name === task.holder || isOffered(task, name));
}

export async function approve(space: Space, task: Task): Promise<void> {
  const earlier = task.decisions.find(({ by }) => by === space.me!.name);
  const waiting = heldBack(space.roster, task, space.me!);
  const agents = unique([...earlier?.agents ?? [], ...waiting]);
  await space.write(newEvent("decide", { task: task.id, verdict: "allow", agents, reason: "" }));
}

export async function deny(space: Space, task: Task, reason: string): Promise<void> {
  const agents = agentsOn(space, task);
  await endClaim(space, task.id, reason);
  await space.write(newEvent("decide", { task: task.id, verdict: "deny", agents, reason }));
  // Another of my agents may have claimed it in between.
  await endClaim(space, task.id, reason);
}

/** A `decide` ends no claim. So the owner declines for the holder, which every release folds. */
async function endClaim(space: Space, task: string, reason: string): Promise<void> {
  await space.sync();
  const holder = named(space.roster, space.task(task)!.holder);
  if (holder?.kind !== "agent" || holder.owner !== space.me!.name) return;
  await space.write(newEvent("decline", { task, reason, for: holder.name }));
}

/** A change of my rules, with the present requests that it lets through. */
export interface Proposal {
  before: Rule[];
  rules: Rule[];
  through: { task: Task; names: string[] }[];
}

export function propose({ roster, tasks, me }: Space, rules: Rule[]): Proposal {
  return { before: me!.rules, rules, through: letThrough(roster, tasks, me!.name, rules) };
}

/** Whether `fresh` does nothing that `seen` did not show. */
export function isWithin(fresh: Proposal, seen: Proposal): boolean {
  const shown = new Set(seen.through.map(({ task }) => task.id));
  return same(fresh.rules, seen.rules) && fresh.through.every(({ task }) => shown.has(task.id));
}

export async function saveRules(space: Space, seen: Proposal): Promise<void> {
  await space.sync();
  if (same(space.me!.rules, seen.rules)) return;
  const event = newEvent("rules", { rules: seen.rules });
  const rebuild = () => {
    if (!same(space.me!.rules, seen.before)) {
      throw new Refusal(
        "stale_rules",
        "Nothing was saved: your rules were changed elsewhere meanwhile. Look at them again.",
      );
    }
    if (isWithin(propose(space, seen.rules), seen)) return Promise.resolve(event);
    throw new Refusal(
      "stale_preview",
      "Nothing was saved: a request has just arrived that this would let through. Try again to " +
        "see it.",
    );
  };
  await space.write(event, { rebuild });
}
