/** The briefing of the open handoff, led by what only its reader knows. Loaded on demand. */

import "../ui/loaded.ts";
import { type Contents, signed } from "../client/contents.ts";
import { briefing } from "../core/briefing/brief.ts";
import { versionOf } from "../core/results.ts";
import { excerpt } from "../core/text.ts";
import { listed, unknownNames } from "../core/unknown.ts";

export async function briefingOf(contents: Contents, budget: number): Promise<string> {
  const { state, version, snapshot } = contents;
  const history = await contents.history();
  const { time, author, caveat = "", note = "" } = await versionOf(snapshot.entry);
  const facts = [
    await signed(history),
    `Version ${version}, written ${time} by “${excerpt(author, 40)}”. ${caveat}`,
  ];
  const stopped = history.findLast(({ head }) => head.changed.includes("stop"))?.seq ?? version;
  if (state.stop && stopped < version) {
    facts.push(`“Where it stopped” dates from version ${stopped}; the rest may be newer.`);
  }
  if (note && !note.startsWith("Captured from")) {
    facts.push(`Its writer's note: “${excerpt(note, 300)}”`);
  }
  const unknown = listed(unknownNames(state));
  if (unknown) facts.push(`Not shown, being from a newer Onward: ${unknown}.`);
  return briefing(state, await contents.conversation(), budget, facts);
}
