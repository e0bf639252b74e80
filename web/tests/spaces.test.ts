import { deepStrictEqual as equal } from "node:assert";
import { fromBase64, fromHex } from "../src/core/bytes.ts";
import { Keys } from "../src/core/keys.ts";
import type { Json } from "../src/core/text.ts";
import { LOG_START, take, unseal } from "../src/spaces/core/chain.ts";
import { apply, emptyState, type Signed } from "../src/spaces/core/fold.ts";
import { invitationKey, memberKey, parseInvitation, spaceKey } from "../src/spaces/core/keys.ts";
import { at, phase, standing } from "../src/spaces/core/life.ts";
import { present } from "../src/spaces/core/members.ts";
import { ruling } from "../src/spaces/core/rules.ts";
import { refusalOf, vectors } from "./support.ts";

// tests/page/test_same_fold.py names a file of random cases that Python has folded.
const [file] = Deno.args;
const CASES: Json[] = file ? JSON.parse(Deno.readTextFileSync(file)) : vectors("spaces");

const RUNS: Record<string, (given: Json) => unknown> = {
  events(given) {
    const state = emptyState();
    const earlier = CASES.find(({ name }) => name === given.after)?.events ?? [];
    const events: (Signed & Json)[] = [...earlier, ...given.events];
    equal(events.map((each) => apply(state, each)), events.map(({ outcome }) => outcome));
    const { space, ...tables } = state;
    const plain = Object.entries(tables).map(([name, table]) => [name, Object.fromEntries(table)]);
    equal({ space: space ?? {}, ...Object.fromEntries(plain) }, given.state);
    equal(Object.keys(given.outlook).length, state.tasks.size);
    for (const [id, stored] of state.tasks) {
      const task = at(stored, given.now);
      const gates = Object.fromEntries(
        present(space!).map((m) => [m.name, ruling(space!, task, m)]),
      );
      equal({ phase: phase(space!, task), standing: standing(task), gates }, given.outlook[id]);
    }
  },

  async log({ secret, log, unread, format }) {
    const [keys, state] = [(await Keys.fromText(secret))!, emptyState()];
    let [cursor, outcome] = [LOG_START, ""];
    for (const each of log) {
      const stored = { ...each, head: fromBase64(each.head), body: fromBase64(each.body) };
      const opened = await unseal(keys, stored);
      [cursor, outcome] = take(state, cursor, opened);
      equal([outcome, cursor.parent], [each.outcome, each.parent]);
      if ("intact" in each) equal(Boolean(opened.intact), each.intact);
    }
    if (unread) equal([cursor.unread, cursor.format], [unread, format]);
  },

  async seed(given) {
    const { key, box, openBox } = await memberKey(fromHex(given.seed));
    equal([key, box], [given.key, given.box]);
    if (given.spaceKey) {
      equal(spaceKey((await Keys.fromText(given.secret))!, fromHex(given.seed)), given.spaceKey);
    }
    if (given.sealed) {
      equal((await openBox(given.sealed, given.purpose))?.text() ?? null, given.opens);
    }
  },

  async invitation({ invitation: text, parsed, error }) {
    if (error) return equal((await refusalOf(() => parseInvitation(text))).reason, error);
    const invitation = await parseInvitation(text);
    const { key } = await invitationKey(invitation);
    equal({ relay: invitation.relay, id: invitation.keys.id, key }, parsed);
  },
};

for (const each of CASES) {
  const kind = Object.keys(RUNS).find((name) => name in each)!;
  Deno.test(each.name, async () => void await RUNS[kind](each));
}
