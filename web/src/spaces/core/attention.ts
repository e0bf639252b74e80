/** What a task waits for from one person. */

import type { Member, Roster, Task } from "./events.ts";
import { awaitingApproval, isQuestion, phase } from "./life.ts";
import { isOffered, ruling } from "./rules.ts";

/** In the order of the list. */
export const NEEDS = ["approve", "answer", "review", "reassign", "do"] as const;
export type Need = typeof NEEDS[number];

/** A task in one of these phases goes on only if its asker steps in. */
export const STALLED = ["denied", "declined", "expired"];

/** The agents of a person that could take this task if the person approved. */
export function heldBack(space: Roster, task: Task, person: Member): string[] {
  return awaitingApproval(space, task)
    .filter(({ kind, owner }) => kind === "agent" && owner === person.name).map(({ name }) => name);
}

/** Whether the holder has given up a claim that, in format 1, runs on until it lapses. */
export function hasStopped(task: Task): boolean {
  const last = task.checkpoints.at(-1);
  const claim = task.route.findLast(({ step }) => step === "claim");
  return task.state === "claimed" && Boolean(last?.released) && last!.time >= (claim?.time ?? 0);
}

export function needOf(space: Roster, task: Task, person: Member): Need | undefined {
  const { name } = person;
  if (heldBack(space, task, person).length) return "approve";
  if (task.holder === name) return "do";
  if (task.state === "open" && task.to === name && isOffered(task, name)) {
    if (ruling(space, task, person) !== "deny") return "do";
  }
  if (task.owner !== name) return;
  if (task.state === "returned") {
    if (task.results.at(-1)!.by === name) return;
    return isQuestion(task) ? "answer" : "review";
  }
  if (STALLED.includes(phase(space, task)) || hasStopped(task)) return "reassign";
}

/** By kind, and in each the one that has waited longest first. */
export function waitingFor(space: Roster, tasks: Task[], person: Member) {
  const since = (task: Task) => task.route.at(-1)!.time;
  return tasks.flatMap((task) => {
    const need = needOf(space, task, person);
    return need ? [{ task, need }] : [];
  }).sort((a, b) => NEEDS.indexOf(a.need) - NEEDS.indexOf(b.need) || since(a.task) - since(b.task));
}
