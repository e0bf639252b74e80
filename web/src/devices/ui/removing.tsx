/** Removing a device or a door, and what a removed device still holds. */

import { keyring } from "../../client/keyring.ts";
import type { Own } from "../../client/mine.ts";
import { Button, Confirm, tell } from "../../ui/controls.tsx";
import { show } from "../../ui/opening.ts";
import { counted } from "../../ui/time.ts";
import { visible } from "../../ui/typed.tsx";
import { remove } from "../actions.ts";
import { type Card, names } from "../core/roster.ts";
import { trouble } from "../exchange.ts";
import { type Removal, removals } from "../storage.ts";
import { Advice, Arrived, otherNames } from "./parts.tsx";

const CONSEQUENCES = {
  device: "It gets nothing further, and your key in each space is replaced. It keeps the links " +
    "that it has, which you are shown next. Handoffs that live only on it leave this browser's list.",
  invitation: "Nobody can join with it any more.",
  recovery: "The phrase and its file restore nothing any more.",
};

const known = keyring.live();
const unsettled = removals.live();

export function Remove({ card, name }: { card: Card; name: string }) {
  const action = async () => {
    await remove(card);
    if (!trouble.value) tell("Removed");
  };
  return (
    <Confirm
      class="risky"
      aria-label={`Remove ${name}`}
      question={`Remove ${name}?`}
      consequence={CONSEQUENCES[card.kind]}
      verb="Remove it"
      action={action}
    >
      Remove
    </Confirm>
  );
}

export function Removals({ own }: { own: Own }) {
  return (
    <>{unsettled.value?.map((each) => <StillHeld key={each.key} own={own} removal={each} />)}</>
  );
}

function StillHeld({ own, removal }: { own: Own; removal: Removal }) {
  const { key, notes, elsewhere, unfinished } = removal;
  const card = own.roster.cards.find((each) => each.key === key);
  if (!card) return null;
  const [name, ids] = [names(own.roster).get(key)!, new Set(removal.handoffs)];
  const held = known.value?.filter(({ id, gone }) => ids.has(id) && !gone) ?? [];
  const count = held.length + elsewhere.length;
  return (
    <section class="card stack tight" aria-label={`What ${name} still holds`}>
      <Arrived>
        <bdi>{visible(name)}</bdi> is removed
      </Arrived>
      {!own.syncedAt && (
        <p>
          Your other devices cannot know of this until this browser has synced.
        </p>
      )}
      {otherNames(own).length > 0 && (
        <p>Each of your other devices stops sending to it when it next syncs.</p>
      )}
      {notes.map((note) => (
        <p key={note}>
          <Advice text={note} />
        </p>
      ))}
      {unfinished && !notes.length && <p>Your key in each space is not replaced yet.</p>}
      <p>
        {count
          ? `It may hold the links of ${
            counted(count, "handoff")
          }, and can read, change or revoke ` +
            "them. Open each one, and replace its link or ask its owner to."
          : "This browser knows of no live link that it holds."}
      </p>
      {count > 0 && (
        <ul class="items">
          {held.map(({ id, title }) => (
            <li key={id}>
              <Button class="link" action={() => show(id)}>
                <bdi>{visible(title || "Untitled")}</bdi>
              </Button>
            </li>
          ))}
          {elsewhere.map((title, at) => (
            <li key={at}>
              <bdi>{visible(title || "Untitled")}</bdi>
              <small>on another relay</small>
            </li>
          ))}
        </ul>
      )}
      <div class="row end">
        {unfinished && <Button action={() => remove(card)}>Try the spaces again</Button>}
        <Button action={() => removals.put(key, undefined)}>Put this away</Button>
      </div>
    </section>
  );
}
