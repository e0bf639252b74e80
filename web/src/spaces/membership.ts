/** Invitations: making one, looking at one, and joining by it. */

import { Log } from "../client/log.ts";
import { relay } from "../client/relay.ts";
import { random, utf8 } from "../core/bytes.ts";
import { openBody } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { refused } from "../core/refusal.ts";
import type { Json } from "../core/text.ts";
import { type Invitation, invitationKey, invitationUrl } from "./core/keys.ts";
import { checkName, invitationOf, spentInvitation } from "./core/members.ts";
import { positions, seats } from "./storage.ts";
import { chainTo } from "./reads.ts";
import { newEvent, Space } from "./space.ts";

const INVITATION_SECONDS = 86_400;

export async function invite(space: Space, device: boolean): Promise<string> {
  const invitation = { relay: relay.url, keys: await Keys.generate() };
  const { key } = await invitationKey(invitation);
  await space.write(newEvent("invite", { key, seconds: INVITATION_SECONDS, device }));
  // A device of the creator's gets the log's owner secret too, so that it can always remove.
  const owner = device ? (await space.ownerKeys())?.text() : undefined;
  const body = utf8(JSON.stringify({ secret: (await space.keys()).text(), owner }));
  await new Log(relay, invitation.keys)
    .create(space.actor, { kind: "invitation" }, [body], INVITATION_SECONDS);
  return invitationUrl(invitation);
}

/** The space that an invitation leads to. With no `offer`, this browser is in it already. */
export async function inspect(invitation: Invitation) {
  const used = (await seats.all()).find((each) => each.invitation === invitation.keys.id);
  const mine = used && await Space.open(used).catch((error) => {
    if (!refused(error, "removed")) throw error;
  });
  if (mine?.me) {
    await seated(mine);
    return { space: mine };
  }
  const { keys, owner } = await spaceKeysIn(invitation);
  const secrets = await chainTo(keys);
  const { id } = (await Keys.fromText(secrets[0]))!;
  const old = await seats.get(id);
  const seat = {
    id,
    name: "",
    person: "",
    secrets,
    owner,
    invitation: invitation.keys.id,
    pending: true,
  };
  const open = (seed = old?.seed ?? random(32)) =>
    Space.open({ ...seat, seed }).catch((error) => {
      throw refused(error, "removed") ? spentInvitation() : error;
    });
  let space = await open();
  if (space.me) {
    await seated(space);
    return { space };
  }
  // A key that was removed is not used again.
  if (old && !old.pending) space = await open(random(32));
  const { key } = await invitationKey(invitation);
  return { space, offer: invitationOf(space.roster, key, space.info.value.now) };
}

async function spaceKeysIn({ keys }: Invitation): Promise<{ keys: Keys; owner?: string }> {
  const walk = new Log(relay, keys).walk({ first: 1, last: 1, bodies: "all" });
  const [{ entry, body }] = await Array.fromAsync(walk).catch((error) => {
    throw refused(error, "not_found", "revoked") ? spentInvitation() : error;
  });
  const { secret, owner } = await openBody(keys, entry, body) as Json ?? {};
  const found = await Keys.fromText(String(secret));
  if (found?.level !== "edit") throw spentInvitation();
  return { keys: found, owner: typeof owner === "string" ? owner : undefined };
}

export async function join(space: Space, invitation: Invitation, person: string): Promise<void> {
  checkName(person);
  await seats.put(space.seat.id, space.seat);
  await space.sync();
  if (!space.me) {
    const { key, box } = space.key;
    const { signer } = await invitationKey(invitation);
    const actor = { name: person, origin: "human", key: signer } as const;
    await space.write(newEvent("join", { person, key, box }), { actor });
  }
  await seated(space);
  // The join has spent it. This only keeps the secret from whoever finds it before it expires.
  await relay.delete(invitation.keys.id, await invitation.keys.token("owner")).catch(() => {});
}

async function seated({ seat, roster, me }: Space): Promise<void> {
  if ((await seats.get(seat.id))?.pending === false) return;
  await positions.put(seat.id, undefined);
  await seats.put(seat.id, { ...seat, name: roster.name, person: me!.name, pending: false });
}
