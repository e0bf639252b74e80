/** This browser's spaces, each as it is now. */

import { relay } from "../../client/relay.ts";
import { Refusal } from "../../core/refusal.ts";
import { Confirm, useLoaded } from "../../ui/controls.tsx";
import { follow, navigate } from "../../ui/router.ts";
import { invitationUrl, parseInvitation } from "../core/keys.ts";
import { Space } from "../space.ts";
import { forget, type Seat, seats } from "../storage.ts";
import { Field, Form } from "./form.tsx";
import { boardUrl } from "./parts.tsx";

const known = seats.live();

export function Seats() {
  const mine = known.value?.filter(({ pending }) => !pending) ?? [];
  if (!mine.length) return null;
  return (
    <ul class="card items listing seats" aria-label="This browser's spaces">
      {mine.map((seat) => <Row key={seat.id} seat={seat} />)}
    </ul>
  );
}

function Row({ seat }: { seat: Seat }) {
  const { id, name, person } = seat;
  const { value: space, refusal } = useLoaded(() => Space.open(seat), []);
  const waiting = space?.waiting.value.length ?? 0;
  const status = seat.removed || refusal?.reason === "removed"
    ? "This browser was removed from it"
    : refusal?.reason === "gone"
    ? "It is no longer on this relay"
    : refusal
    ? `You joined as ${person}. It does not open just now`
    : space
    ? `You are ${person}`
    : "Checking…";
  return (
    <li>
      <div class="body">
        <a href={boardUrl(id)} onClick={follow}>{name}</a>
        <small>{status}{waiting > 0 && ` · ${waiting} waiting for you`}</small>
      </div>
      <Confirm
        aria-label={`Forget ${name}`}
        question="Forget this space?"
        consequence="This browser erases its key, and needs a new invitation to come back. The key stays a member's until the creator removes it. If this is the creator's only device, nobody can remove a member again."
        verb="Forget it"
        action={() => forget(id)}
      >
        Forget
      </Confirm>
    </li>
  );
}

export function SpaceList() {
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
      <div class="row spread">
        <h1>Spaces</h1>
        <a class="button" href={boardUrl("new")} onClick={follow}>Create a space</a>
      </div>
      <p class="lead">
        A team's handoffs, and the tasks that its agents ask of each other. Each owner decides what
        their own agents take on.
      </p>
      <Seats />
      <div class="card stack tight">
        <h2>Join one</h2>
        <p class="muted">
          Get an invitation from a member. If you are one already, get it from “Add a device of
          mine” on your board, or from <code>onward space invite --device</code>.
        </p>
        <Form verb="Open the invitation" action={({ invitation }) => open(invitation)}>
          <Field name="invitation" label="Invitation" required />
        </Form>
      </div>
    </div>
  );
}
