/** Becoming one of my devices: by an invitation, or by a recovery phrase or file. */

import "../../ui/loaded.ts";
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { keyring } from "../../client/keyring.ts";
import { own } from "../../client/mine.ts";
import { relay } from "../../client/relay.ts";
import type { Bytes } from "../../core/bytes.ts";
import { Refusal, refused } from "../../core/refusal.ts";
import { Field, Form } from "../../spaces/ui/form.tsx";
import { attempt, Button, FileButton, Notice, useLoaded } from "../../ui/controls.tsx";
import { navigate } from "../../ui/router.ts";
import { counted } from "../../ui/time.ts";
import { visible } from "../../ui/typed.tsx";
import { approach, enter } from "../actions.ts";
import {
  type Invitation,
  invitationText,
  parseInvitation,
  parsePhrase,
  relayIn,
} from "../core/invitations.ts";
import { devices, names } from "../core/roster.ts";
import { usableSeats } from "../seats.ts";
import { hasInvitation, startOf } from "../recognising.ts";
import { Advice, browserName, inWords } from "./parts.tsx";

/** The seed of a phrase that waits for the person's yes. It is never put in the address. */
export const restoring = signal<Bytes | null>(null);

const leave = () => {
  restoring.value = null;
  navigate(`${relay.url}/d`, true);
};

/** The address at which an invitation opens: its relay's page, or else this one. */
export async function addressOfInvitation(text: string): Promise<string> {
  const invitation = await parseInvitation(text);
  const whole = await invitationText(invitation);
  return invitation.relay ? whole : `${relay.url}/d#${whole}`;
}

/** Goes on to the question whether to join or to restore, on this relay's page. */
export async function offer(text: string): Promise<void> {
  if (hasInvitation(text)) {
    return navigate(`${relay.url}/d${new URL(await addressOfInvitation(text)).hash}`);
  }
  const [seed, named] = [await parsePhrase(text), relayIn(text)];
  if (named && named !== relay.url) {
    // The relay may have moved since the file was made.
    await approach(seed, browserName()).catch((error) => {
      if (!refused(error, "not_found")) return;
      throw new Refusal("other_relay", `This recovery file is for ${named}. Restore it there.`);
    });
  }
  restoring.value = seed;
  navigate(`${relay.url}/d`);
}

export function Entrance() {
  const fromFile = async (file: File) => offer(await startOf(file));
  return (
    <section class="card stack tight" aria-label="Join or restore">
      <h2>Join or restore</h2>
      <p class="muted">
        Paste an invitation from another of your devices, where <code>onward devices add</code>{" "}
        prints one. If they are all lost, give your recovery phrase or file.
      </p>
      <Form verb="Continue" action={({ text }) => offer(text)}>
        <Field name="text" label="Invitation or recovery phrase" required />
      </Form>
      <div class="row">
        <FileButton onFile={(file) => attempt(() => fromFile(file))}>
          Choose a recovery file
        </FileButton>
      </div>
    </section>
  );
}

/** Only a press spends an invitation: whatever previews a link must not. */
export function Entering({ given }: { given: string | Bytes }) {
  const [tries, setTries] = useState(0);
  const { value, refusal } = useLoaded(async () => {
    const way = typeof given === "string" ? await parseInvitation(given) : given;
    const { own: { roster, key: mine } } = await approach(way, browserName());
    const others = devices(roster).flatMap(({ key }) =>
      key === mine ? [] : names(roster).get(key)!
    );
    const handoffs = (await keyring.all()).filter(({ gone }) => !gone).length;
    return { way, others, handoffs, spaces: (await usableSeats()).length };
  }, [tries]);
  useEffect(() => () => void (restoring.value = null), []);
  if (refusal) {
    const what = typeof given === "string" ? "invitation" : "recovery phrase";
    const isPassing = refused(refusal, "unreachable", "unavailable", "rate_limited");
    const verdict = isPassing ? "could not be checked" : "cannot be used";
    const title = refused(refusal, "already_in") ? "You are in" : `This ${what} ${verdict}`;
    return (
      <div class="stack narrow">
        <div class="stack tight" role="alert">
          <h1>{title}</h1>
          <p class="lead">
            <Advice text={refusal.message} />
          </p>
        </div>
        <div class="row">
          {isPassing && <Button action={() => setTries(tries + 1)}>Try again</Button>}
          <Button action={leave}>Go to my devices</Button>
        </div>
      </div>
    );
  }
  if (!value) return <p class="muted" role="status">Decrypting…</p>;
  const { way, others, handoffs, spaces } = value;
  const invitation = way instanceof Uint8Array ? null : way;
  const held = Object.entries({ handoff: handoffs, space: spaces })
    .filter(([, count]) => count).map(([noun, count]) => counted(count, noun));
  const { roster, key = "" } = own.peek() ?? {};
  const name = roster?.cards.find((card) => card.key === key)?.name ?? browserName();
  return (
    <div class="stack narrow">
      <h1>{invitation ? "Add this browser to your devices?" : "Restore in this browser?"}</h1>
      <p class="lead">
        This browser gets the handoffs and spaces of{" "}
        <strong>
          <bdi>{visible(inWords(others))}</bdi>
        </strong>.
      </p>
      <Notice tone="warning" title="They get this browser's handoffs and spaces">
        <p>
          That is{" "}
          {held.length > 0 && `its ${inWords(held)}, and `}whatever you make, open or join here
          later. They can read it all, change or revoke it as you can, and act as you in your
          spaces. So can any device that they add.
        </p>
        <p>
          {invitation
            ? "Join only with an invitation that you made yourself."
            : "Restore only from a phrase that you made yourself."}{" "}
          A device chooses its own name, so that proves nothing.
        </p>
      </Notice>
      {invitation && <NoRelay {...invitation} />}
      <Form verb={invitation ? "Join" : "Restore"} action={(v) => enter(way, v.name).then(leave)}>
        <Field name="name" label="A name for this browser" initial={name} required line />
      </Form>
      <div class="row">
        <Button class="quiet" action={leave}>Leave this browser as it is</Button>
      </div>
    </div>
  );
}

function NoRelay({ relay: named, inviter }: Invitation) {
  if (named) return null;
  const text = `${inviter.name} names no relay, and a browser cannot use git. Nothing travels ` +
    `until you run \`onward sync --relay ${relay.url}\` there.`;
  return (
    <p>
      <Advice text={text} />
    </p>
  );
}
