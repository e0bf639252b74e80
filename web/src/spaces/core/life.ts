/**
 * A task's life: who may take which step, and what time alone does. No task changes in place.
 * Each row of LIFE is a step, the state that it is from, who takes it, and the state after.
 */

import { ANYONE, KEPT, LIFE } from "spec/constants/spaces.ts";
import type { Member, Roster, Task } from "./events.ts";
import { deniers, isOffered, ruling, takers } from "./rules.ts";

/** Which words of LIFE's third column fit this member. */
export function roles(space: Roster, task: Task, member: Member, inPerson: boolean) {
  const { name } = member;
  const asker = name === task.from || name === task.owner;
  const offered = isOffered(task, name);
  const worker = task.results.at(-1)?.by === name;
  return {
    person: member.kind === "person",
    asker,
    offered,
    taker: offered && (inPerson || ruling(space, task, member) === "allow"),
    holder: task.holder === name,
    lapsed: task.lapsed.includes(name),
    reviewer: !worker,
    acceptor: asker && !worker,
  };
}

/** The steps that a person can take now. */
export function nextSteps(space: Roster, task: Task, person: Member): string[] {
  const mine = { ...roles(space, task, person, true), lapsed: false };
  return LIFE.filter(([, from, by]) => from === task.state && mine[by]).map(([step]) => step);
}

/** The task as it stands at `time`. */
export function at(task: Task, time: number): Task {
  const deadline = task.deadline || time + 1;
  if (task.state === "claimed" && task.until <= time && task.until < deadline) {
    task = lapse(task, task.until);
  }
  if (["open", "claimed"].includes(task.state) && deadline <= time) {
    task = { ...routed(released(task), "expire", "", deadline), state: "expired" };
  }
  return task;
}

export function lapse(task: Task, time: number): Task {
  return { ...released(routed(task, "lapse", task.holder, time)), state: "open", takeover: true };
}

export function abandon(task: Task, time: number): Task {
  return { ...routed(task, "cancel", "", time), state: "cancelled", holder: "", until: 0 };
}

/** The state to show: an open task that nobody can take yet says why. */
export function phase(space: Roster, task: Task): string {
  if (task.state !== "open") return task.state;
  const effects = takers(space, task).map((each) => ruling(space, task, each));
  if (effects.includes("allow")) return "open";
  if (effects.length) return effects.includes("ask") ? "waiting" : "denied";
  if (task.declined.length && deniers(space, task).length) return "denied";
  return (task.takeover || task.to === ANYONE) && !task.declined.length ? "open" : "declined";
}

/** The members who could take this task, if their owners approved. */
export function awaitingApproval(space: Roster, task: Task): Member[] {
  if (task.state !== "open") return [];
  return takers(space, task).filter((each) => ruling(space, task, each) === "ask");
}

/** Whether what came back is a question, which a challenge replies to. */
export function isQuestion(task: Task): boolean {
  return task.state === "returned" && Boolean(task.results.at(-1)!.question);
}

/** Each criterion of a result: claimed, recorded or verified. */
export function standing(task: Task, result = task.results.at(-1)): string[] {
  if (!result) return [];
  const runs: { exit: number; criteria: number[] }[] = result.runs;
  return task.packet.doneWhen.map((_, index) => {
    if (result.verified?.includes(index)) return "verified";
    const covering = runs.filter(({ criteria }) => criteria.includes(index));
    return covering.length && covering.every(({ exit }) => !exit) ? "recorded" : "claimed";
  });
}

/** The holder loses the claim, and may still leave one late result. */
export function released(task: Task): Task {
  const lapsed = task.holder ? [...task.lapsed, task.holder] : task.lapsed;
  return { ...task, holder: "", until: 0, lapsed };
}

export function routed(task: Task, step: string, by: string, time: number, note = ""): Task {
  return added(task, "route", { step, by, time, note });
}

export function added<L extends keyof typeof KEPT>(task: Task, list: L, item: Task[L][number]) {
  return { ...task, [list]: [...task[list], item].slice(-KEPT[list]) } as Task;
}
