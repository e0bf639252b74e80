/** Which session a captured item came from. A hop's id is `h2`, and its items' are `h2r1`, `h2t4`. */

import { type Json, sliceOf } from "./text.ts";

const ID = /^h([1-9]\d{0,5})(?:([a-z])\d+)?$/;

/** 0 for an item that capture did not make. */
export const hopOf = ({ id }: Json) => Number(ID.exec(typeof id === "string" ? id : "")?.[1] ?? 0);

export const letterOf = ({ id }: Json) => ID.exec(id)?.[2] ?? "";

export const agentsOf = ({ hops = [] }: Json): Map<number, string> =>
  new Map(hops.filter(hopOf).map((each: Json) => [hopOf(each), each.agent]));

/** Such as `hop 2, Codex CLI`. Any editor can name an agent, so only plain words are kept. */
export function hopLabel(hop: number, agents: Map<number, string>): string {
  const agent = sliceOf(agents.get(hop) ?? "", 0, 40).match(/[\p{L}\p{N}_.-]+/gu)?.join(" ");
  return agent ? `hop ${hop}, ${agent}` : `hop ${hop}`;
}
