/** How this browser gets into a space. */

import { settings } from "../../client/device.ts";
import { refused } from "../../core/refusal.ts";
import { Notice, useLoaded } from "../../ui/controls.tsx";
import { follow, navigate } from "../../ui/router.ts";
import type { Invitation } from "../core/keys.ts";
import { present, tidy } from "../core/members.ts";
import { inspect, join } from "../membership.ts";
import { Field, Form } from "./form.tsx";
import { Seats } from "./listing.tsx";
import { boardUrl, Failed, HostedNotice } from "./parts.tsx";

/** Only a click spends an invitation: whatever previews a link must not. */
export function Joining({ invitation }: { invitation: Invitation }) {
  const { value, refusal } = useLoaded(() => inspect(invitation), []);
  if (refusal) {
    const spent = refused(refusal, "invitation_spent");
    return (
      <>
        <Failed
          title={`This invitation ${spent ? "is spent" : "does not open"}`}
          refusal={refusal}
        />
        {spent && (
          <div class="column">
            <Seats />
          </div>
        )}
      </>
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
    await join(space, invitation, tidy(person));
    navigate(board, true);
  };
  return (
    <div class="stack narrow">
      <h1>Join {roster.name}</h1>
      <p class="lead">
        {offer.device
          ? `This invitation lets this browser act as ${offer.by}. Go on only if that is you.`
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
