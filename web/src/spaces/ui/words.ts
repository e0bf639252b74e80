/** A task's state and route, in a person's words. */

import { ANYONE } from "spec/constants/spaces.ts";
import { unique } from "../../core/text.ts";
import { hasStopped, heldBack, type Need } from "../core/attention.ts";
import type { Member, Roster, Task } from "../core/events.ts";
import { awaitingApproval, isQuestion, phase } from "../core/life.ts";
import { named } from "../core/members.ts";
import { deniers, lostRecipient } from "../core/rules.ts";

// All that shows as nothing, but for the joiners and selectors that scripts and emoji need.
const INVISIBLE = /(?![\t\n\r])(?!\u200c|\u200d|\ufe0f)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

/** With the characters that an agent would read, and a person would not see, spelled out. */
export const revealed = (text: string) =>
  text.replace(INVISIBLE, (char) => `\\u{${char.codePointAt(0)!.toString(16)}}`);

export const askerOf = ({ from, owner }: Task) =>
  from === owner ? from : `${from} (${owner}'s agent)`;

/** The phase, but for the cases in which its name would say what did not happen. */
export function stateOf(roster: Roster, task: Task): string {
  const shown = phase(roster, task);
  if (shown === "declined" && lostRecipient(roster, task)) return "unassigned";
  return isQuestion(task) ? "question" : hasStopped(task) ? "stopped" : shown;
}

export function situation(roster: Roster, task: Task): string {
  const asker = `It waits for ${task.from} to`;
  switch (stateOf(roster, task)) {
    case "waiting": {
      const waiting = awaitingApproval(roster, task);
      const owners = unique(waiting.map(({ owner }) => owner)).join(" or ");
      const inPerson = waiting.every(({ kind }) => kind === "person");
      return inPerson ? `Waits for ${owners} to take it` : `Waits for approval from ${owners}`;
    }
    case "open":
      return `Waits for ${task.takeover ? ANYONE : task.to} to claim it`;
    case "claimed":
      return `${task.holder} holds it until ${new Date(task.until).toLocaleString()}`;
    case "returned":
      return `Waits for a review from ${task.from}`;
    case "question":
      return `Waits for a reply from ${task.from}`;
    case "stopped":
      return `${
        stall(roster, task)
      }. It can be reassigned, or others can take it when the claim ends`;
    case "expired":
      return `${stall(roster, task)}. ${asker} set a new one or cancel`;
    case "denied":
    case "declined":
    case "unassigned":
      return `${stall(roster, task)}. ${asker} reassign or cancel`;
  }
  return "";
}

/** Why a task does not go on. */
function stall(roster: Roster, task: Task): string {
  const causes: Record<string, string> = {
    stopped: `${task.holder} stopped work`,
    expired: "The deadline passed",
    denied: `Denied by ${deniers(roster, task).join(" and ")}`,
    declined: `${task.declined.join(" and ")} declined`,
    unassigned: `${task.to} was removed from the space`,
  };
  return causes[stateOf(roster, task)];
}

export function lapseOf(task: Task): string {
  const lapse = task.takeover && task.route.findLast(({ step }) => step === "lapse");
  return lapse ? `${lapse.by}'s claim lapsed` : "";
}

/** Why a task is on a person's list. It names members, and has none of the task's text. */
export function causeOf(roster: Roster, task: Task, need: Need, me: Member): string {
  const worker = task.results.at(-1)?.by;
  switch (need) {
    case "approve": {
      const agents = heldBack(roster, task, me).join(" or ");
      const lapse = lapseOf(task);
      return lapse ? `${lapse}; ${agents} could take over` : `${askerOf(task)} asks ${agents}`;
    }
    case "answer":
      return `${worker} has a question`;
    case "review":
      return `${worker} returned a result`;
    case "reassign":
      return stall(roster, task);
    case "do":
      return task.holder ? "You have claimed it" : `${askerOf(task)} asks you`;
  }
}

const STEPS: Record<string, (by: string, note: string) => string> = {
  ask: (by, to) => `${by} asked ${to}`,
  decide: (by, verdict) => `${by} ${verdict === "allow" ? "approved" : "denied"} it`,
  claim: (by) => `${by} claimed it`,
  decline: (by) => `${by} declined`,
  checkpoint: (by) => `${by} made a checkpoint`,
  lapse: (by) => `${by}'s claim lapsed`,
  return: (by) => `${by} returned a result`,
  late: (by) => `${by} returned a result too late`,
  accept: (by) => `${by} accepted it`,
  challenge: (by) => `${by} challenged it`,
  verify: (by) => `${by} verified it`,
  reassign: (by, to) => `${by} reassigned it${to && ` to ${to}`}`,
  deadline: (by) => `${by} changed the deadline`,
  repoint: (by) => `${by} gave its handoff a new link`,
  removed: (by) => `${by} was removed from the space`,
  expire: () => "The deadline passed",
  cancel: (by) => by ? `${by} cancelled it` : "It ended when its asker was removed",
};

/** One step of the route, by what its record shows it to have been. */
export function told(roster: Roster, task: Task, { step, by, time, note }: Task["route"][number]) {
  const fits = (record: { by: string; time: number }) => record.by === by && record.time === time;
  const review = task.reviews.find((each) => each.type === step && fits(each));
  const judged = task.results.find(({ number }) => number === review?.result);
  if (step === "return" && task.results.find(fits)?.question) return `${by} asked a question`;
  if (step === "challenge" && judged?.question) return `${by} replied`;
  if (step === "checkpoint" && task.checkpoints.find(fits)?.released) return `${by} stopped work`;
  if (step === "verify" && review?.criteria.length === 0) {
    return `${by} checked it, and confirmed no criterion`;
  }
  if (step === "decline" && review?.badge === "human approved") {
    return `${named(roster, by)!.owner} took ${by} off it`;
  }
  return STEPS[step](by, note);
}
