/** This browser's spaces, and how it gets into one. */

import { settings } from "../../client/device.ts";
import { relay } from "../../client/relay.ts";
import { Refusal, refused } from "../../core/refusal.ts";
import { Confirm, Notice, useLoaded } from "../../ui/controls.tsx";
import { follow, navigate } from "../../ui/router.ts";
import { type Invitation, invitationUrl, parseInvitation } from "../core/keys.ts";
import { present } from "../core/members.ts";
import { inspect, join } from "../membership.ts";
import { forget, seats } from "../storage.ts";
import { Field, Form } from "./form.tsx";
import { boardUrl, Failed, HostedNotice } from "./parts.tsx";

const known = seats.live();

export function SpaceList() {
  const mine = known.value?.filter(({ pending }) => !pending) ?? [];
  const open = async (pasted: string) => {
    const invitation = await parseInvitation(pasted);
    if (invitation.relay === relay.url) return navigate(invitationUrl(invitation));
    throw new Refusal(
      "other_relay",
      `That invitation is for ${invitation.relay}. Open it in the address bar instead.`,
    );
  };
  return (
    <div class="stack narrow">
      <h1>Spaces</h1>
      <p class="lead">
        A team's handoffs, and the tasks that its agents ask of each other. Each owner decides what
        their own agents take on.
      </p>
      {mine.length > 0 && (
        <ul class="card items listing" aria-label="This browser's spaces">
          {mine.map(({ id, name, person }) => (
            <li key={id}>
              <div class="body">
                <a href={boardUrl(id)} onClick={follow}>{name}</a>
                <small>You are {person}</small>
              </div>
              <Confirm
                aria-label={`Forget ${name}`}
                question="Forget this space?"
                consequence="This browser erases its key, and needs a new invitation to come back. The key stays a member's until the creator removes it."
                verb="Forget it"
                action={() => forget(id)}
              >
                Forget
              </Confirm>
            </li>
          ))}
        </ul>
      )}
      <div class="card stack tight">
        <h2>Add this browser</h2>
        <p class="muted">
          Get an invitation from a member, or from <code>onward space invite --device</code>{" "}
          on a device of your own. <code>onward space create NAME --as PERSON</code> starts a space.
        </p>
        <Form verb="Open the invitation" action={({ invitation }) => open(invitation)}>
          <Field name="invitation" label="Invitation" required />
        </Form>
      </div>
    </div>
  );
}

/** Only a click spends an invitation: whatever previews a link must not. */
export function Joining({ invitation }: { invitation: Invitation }) {
  const { value, refusal } = useLoaded(() => inspect(invitation), []);
  if (refusal) {
    const spent = refused(refusal, "invitation_spent");
    return (
      <Failed title={`This invitation ${spent ? "is spent" : "does not open"}`} refusal={refusal} />
    );
  }
  if (!value) return <p class="muted" role="status">Decrypting…</p>;
  const { space, offer } = value;
  const { roster } = space;
  const board = boardUrl(space.seat.id);
  if (!offer) {
    return (
      <div class="stack narrow">
        <h1>You are in {roster.name}</h1>
        <p class="lead">This browser has already joined, as {space.me!.name}.</p>
        <a href={board} onClick={follow}>Open the board</a>
      </div>
    );
  }
  const accept = async ({ person = offer.by }) => {
    await join(space, invitation, person.normalize().replace(/\s+/g, " "));
    navigate(board, true);
  };
  return (
    <div class="stack narrow">
      <h1>Join {roster.name}</h1>
      <p class="lead">
        {offer.device
          ? `This invitation adds this browser as a device of ${offer.by}.`
          : `${offer.by} invites you.`} Every member can read all of the space.
      </p>
      <p>Members: {present(roster).map(({ name }) => name).join(", ")}</p>
      {/onward.{1,4}inv/i.test(location.pathname + location.search) && (
        <Notice tone="warning" title="This invitation's key reached the relay">
          <p>
            Something moved it out from behind the “#”. Onward's relay does not log it, but a proxy
            in front of it might. Join now, which spends it.
          </p>
        </Notice>
      )}
      <HostedNotice roster={roster} />
      <Form verb={offer.device ? `Join as ${offer.by}` : "Join"} action={accept}>
        {!offer.device && (
          <Field name="person" label="Your name" initial={settings.value.name} required line />
        )}
      </Form>
    </div>
  );
}
