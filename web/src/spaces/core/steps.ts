/** What each step does to a task. A refused step changes nothing. */

import { ANYONE, FORMAT, LIFE, MAX_PACKET_BYTES } from "spec/constants/spaces.ts";
import { utf8 } from "../../core/bytes.ts";
import { Refusal } from "../../core/refusal.ts";
import { grouped, type Json, only, same, unique } from "../../core/text.ts";
import {
  carried,
  type Member,
  type Packet,
  type Roster,
  type Stamped,
  type Task,
} from "./events.ts";
import { added, at, phase, released, roles, routed } from "./life.ts";
import { named } from "./members.ts";
import { ruling } from "./rules.ts";

const PROGRESS = ["progress", "decisions", "filesTouched", "nextSteps"];

/** An event, with the member whom it counts for and the badge that its signature earns. */
export interface Act {
  event: Json;
  member: Member;
  badge: string;
  time: number;
  extra: Json;
  format: number;
}

export function stamped({ event, member, badge, time }: Act, ...fields: string[]): Stamped {
  return { by: member.name, badge, time, ...only(event, (key) => fields.includes(key)) };
}

export function ask(space: Roster, act: Act): Task {
  const { event: { task: id, to, deadline, claimSeconds }, member, badge, time } = act;
  const packet: Packet = act.event.packet;
  const { task: text, deliverable, context, doneWhen, files } = packet;
  const size = utf8([text, deliverable, context, ...doneWhen, ...files].join("")).length;
  if (size > MAX_PACKET_BYTES) {
    throw new Refusal(
      "too_large",
      `This packet has ${grouped(size)} bytes, and the limit is ${grouped(MAX_PACKET_BYTES)}. ` +
        "Save the background as a handoff, and point the packet at that.",
    );
  }
  checkTo(space, member.name, to);
  checkDeadline(act);
  // deno-fmt-ignore
  const task: Task = {
    id, from: member.name, owner: member.owner, to, packet, badge, time,
    repointed: 0, deadline, claimSeconds,
    state: "open", holder: "", until: 0, takeover: false,
    decisions: [], declined: [], lapsed: [], route: [],
    checkpoints: [], results: [], late: [], reviews: [],
  };
  return routed(task, "ask", member.name, time, to);
}

/** The task after a step, and the outcome: `ok`, or `late` for a result that is only kept. */
export function step(space: Roster, stored: Task, act: Act): [Task, string] {
  const { event, member, time } = act;
  const task = at(stored, time);
  const mine = roles(space, task, member, act.badge === "human written");
  const rows = LIFE.filter(([name, from]) => name === event.type && from === task.state);
  const [, , by, state] = rows.find((row) => mine[row[2]]) ?? [];
  if (!state) throw outOfOrder(space, task, act, rows.some((row) => row[2] !== "lapsed"));
  const kind = by === "lapsed" ? "late" : event.type;
  let after: Task = { ...EFFECTS[kind](task, act, space), state };
  if (state !== "claimed") after = { ...after, holder: "", until: 0 };
  // A checkpoint that only renews the claim is no news.
  if (kind !== "checkpoint" || after.checkpoints !== task.checkpoints) {
    after = routed(after, kind, member.name, time, event.verdict ?? event.to);
  }
  return [after, kind === "late" ? "late" : "ok"];
}

const EFFECTS: Record<string, (task: Task, act: Act, space: Roster) => Task> = {
  decide(task, act) {
    const others = task.decisions.filter(({ by }) => by !== act.member.name);
    return { ...task, decisions: [...others, stamped(act, "verdict", "agents", "reason")] };
  },
  claim: (task, act) => ({ ...renewed(unlapsed(task, act), act), holder: act.member.name }),
  decline: (task, act) => ({
    ...remarked(task, act),
    declined: [...task.declined, act.member.name],
  }),
  checkpoint(task, act) {
    const [fresh, last] = [stamped(act, ...PROGRESS), task.checkpoints.at(-1)];
    const repeats = last && ["by", ...PROGRESS].every((name) => same(last[name], fresh[name]));
    if (repeats) return renewed(task, act);
    const kept = carried(act.extra, "released");
    // In format 1 the claim runs on, as the first release takes it to.
    const ends = kept.released && act.format > FORMAT;
    const held = ends ? { ...task, until: act.time } : renewed(task, act);
    return added(held, "checkpoints", { ...fresh, ...kept });
  },
  return(task, act) {
    const number = (task.results.at(-1)?.number ?? 0) + 1;
    return added(task, "results", { ...resultOf(task, act), number, verified: [] });
  },
  late: (task, act) => added(unlapsed(task, act), "late", resultOf(task, act)),
  accept: reviewed,
  challenge: reviewed,
  verify: reviewed,
  reassign(task, act, space) {
    checkTo(space, task.from, act.event.to);
    return { ...released(remarked(task, act)), to: act.event.to, takeover: false, declined: [] };
  },
  deadline(task, act) {
    checkDeadline(act);
    return { ...task, deadline: act.event.deadline };
  },
  cancel: remarked,
};

function reviewed(task: Task, act: Act): Task {
  const result = task.results.at(-1)!;
  const { result: number, criteria = [], runs = [] } = act.event;
  if (number !== result.number) {
    throw new Refusal(
      "stale_result",
      `That reviews result ${number}, and the latest is ${result.number}. Read the task again.`,
    );
  }
  checkCriteria(task, criteria, runs);
  const verified = unique<number>([...result.verified, ...criteria]).sort((a, b) => a - b);
  return { ...remarked(task, act), results: task.results.with(-1, { ...result, verified }) };
}

function resultOf(task: Task, act: Act): Stamped {
  const shown: number[] = act.event.evidence.map((each: Json) => each.criterion);
  checkCriteria(task, shown, act.event.runs);
  const missing = task.packet.doneWhen.filter((_, index) => !shown.includes(index));
  if (missing.length) {
    throw new Refusal(
      "missing_evidence",
      `Nothing was returned: there is no evidence for “${missing.join("”, “")}”. Give evidence ` +
        "for every done-when criterion, even to say that it is not met.",
    );
  }
  const said = stamped(act, "summary", "output", "evidence", "runs");
  return { ...said, ...carried(act.extra, "question") };
}

function checkCriteria(task: Task, indexes: number[], runs: Json[]): void {
  const all: number[] = [...indexes, ...runs.flatMap((run) => run.criteria)];
  if (all.some((index) => index >= task.packet.doneWhen.length)) {
    throw new Refusal("unknown_criterion", "The task has no such criterion. Name one that it has.");
  }
}

function checkTo(space: Roster, asker: string, to: string): void {
  if (to === asker) {
    throw new Refusal("not_allowed", `${asker} cannot ask ${asker}. Name another member.`);
  }
  if (to !== ANYONE && !named(space, to)?.keys.length) {
    throw new Refusal("unknown_agent", `${space.name} has no member called ${to}. Name another.`);
  }
}

function checkDeadline({ event: { deadline }, time }: Act): void {
  if (0 < deadline && deadline <= time) {
    throw new Refusal("invalid_deadline", "That deadline has already passed. Give a later one.");
  }
}

function renewed(task: Task, { time }: Act): Task {
  return { ...task, until: time + task.claimSeconds * 1000 };
}

function unlapsed(task: Task, { member }: Act): Task {
  return { ...task, lapsed: task.lapsed.filter((name) => name !== member.name) };
}

function remarked(task: Task, act: Act): Task {
  return added(task, "reviews", stamped(act, "type", "reason", "result", "criteria", "runs"));
}

/** `others` says whether the step is open to someone else. */
function outOfOrder(space: Roster, task: Task, { event, member }: Act, others: boolean): Refusal {
  const state = phase(space, task);
  const mine = roles(space, task, member, false);
  let [reason, why] = others
    ? ["not_allowed", `That step is not ${member.name}'s to take`]
    : ["out_of_order", `The task is now ${state}`];
  if (event.type === "claim" && task.state === "claimed") {
    [reason, why] = ["already_claimed", `${task.holder} holds it`];
  } else if (event.type === "claim" && task.state === "open" && mine.offered) {
    reason = ruling(space, task, member) === "ask" ? "needs_approval" : "denied";
  } else if (event.type === "checkpoint" && mine.lapsed) {
    [reason, why] = ["claim_lapsed", "The claim has ended"];
  }
  return new Refusal(reason, `${why}, so nothing was done. Look at the task again.`, { state });
}
