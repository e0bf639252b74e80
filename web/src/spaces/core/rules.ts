/** Whether a member may see and take a task, by its owner's ordered rules and decisions. */

import { ANYONE } from "spec/constants/spaces.ts";
import { unique } from "../../core/text.ts";
import type { Effect, Member, Roster, Rule, Task } from "./events.ts";
import { lower, named, present } from "./members.ts";

export function ruling(space: Roster, task: Task, member: Member): Effect {
  const owner = named(space, member.owner)!;
  const rule = owner.rules.find((each) => applies(each, task, member));
  const effect = rule?.effect ?? (task.owner === owner.name ? "allow" : "ask");
  const decision = task.decisions.find(({ by }) => by === owner.name);
  if (!decision || effect === "deny") return effect;
  if (decision.verdict === "deny") return "deny";
  // An approval covers an agent that takes over too, unless a rule singles that agent out.
  return rule?.agent && !decision.agents.includes(member.name) ? effect : "allow";
}

export function isOffered(task: Task, name: string): boolean {
  const addressed = task.takeover || task.to === ANYONE || task.to === name;
  return addressed && name !== task.from && !task.declined.includes(name);
}

/** Whom a task waits for. A person can take one that is for anyone, but is not waited for. */
export function takers(space: Roster, task: Task): Member[] {
  return present(space)
    .filter(({ name, kind }) => isOffered(task, name) && (kind === "agent" || name === task.to));
}

export const hasDenied = (task: Task, owner: string) =>
  task.decisions.some(({ by, verdict }) => by === owner && verdict === "deny");

/** The owners who keep an open task from their members, or took it away from one. */
export function deniers(space: Roster, task: Task): string[] {
  const kept = takers(space, task).filter((each) => ruling(space, task, each) === "deny");
  const stopped = present(space)
    .filter(({ name, owner }) => task.declined.includes(name) && hasDenied(task, owner));
  return unique([...kept, ...stopped].map(({ owner }) => owner));
}

/** Whether it is for one member alone, who has been removed. */
export const lostRecipient = (space: Roster, task: Task) =>
  named(space, task.to)?.keys.length === 0 && !task.takeover;

function applies(rule: Rule, { from, owner, packet }: Task, member: Member): boolean {
  const fits = ["", from, owner].includes(rule.from) && ["", member.name].includes(rule.agent) &&
    ["", lower(packet.deliverable)].includes(lower(rule.deliverable));
  if (!fits || !rule.files.length) return fits;
  const [patterns, paths] = [rule.files.map(pathOf), packet.files.map(pathOf)];
  if (rule.effect === "allow") {
    return paths.length > 0 &&
      paths.every((path) => !climbs(path) && patterns.some((each) => matches(each, path)));
  }
  const anywhere = patterns.flatMap((each) => [each, `*/${each}`]);
  return paths.some((path) => climbs(path) || anywhere.some((each) => matches(each, path)));
}

export function pathOf(name: string): string {
  return lower(name).split(/[\\/]/).filter((part, i) => part !== "." && (part || !i)).join("/");
}

const climbs = (path: string) => path.split("/").includes("..");

/** `*` stands for any characters, `/` too. Nothing else is special. */
export function matches(pattern: string, path: string): boolean {
  const [first, ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return pattern === path;
  if (!path.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    if ((position = path.indexOf(piece, position)) < 0) return false;
    position += piece.length;
  }
  return path.slice(position).endsWith(last);
}
