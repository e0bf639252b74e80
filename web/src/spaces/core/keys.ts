/** A space's secrets: a member's keys, the boxes of a rekeying, and invitations. */

import {
  INVITATION_PREFIX as PREFIX,
  OWNER_PURPOSE,
  SPACE_KEY_PREFIX,
} from "spec/constants/spaces.ts";
import { type Bytes, concat, fromHex, random, toBase32, toHex } from "../../core/bytes.ts";
import { derive, Keys } from "../../core/keys.ts";
import { parseRelay, unmangled } from "../../core/links.ts";
import { Refusal } from "../../core/refusal.ts";
import { keyPairFrom, type Signer, signerFrom } from "../../core/signing.ts";

const INVITATION = new RegExp(
  String
    .raw`(https?://[\p{L}\p{N}_.:/~[\]-]+?)/s/([a-z2-7]{26})[^\s\x85]*?${PREFIX}([a-z0-9]{0,52})`,
  "iu",
);

/** `key` and `box` are the two public keys, as an event gives them. */
export interface MemberKey {
  signer: Signer;
  key: string;
  box: string;
  openBox(sealed: string, purpose?: string): Promise<Keys | null>;
}

/** One seed gives a signing key and its X25519 companion. */
export async function memberKey(seed: Bytes): Promise<MemberKey> {
  const signer = await signerFrom(await derive(seed, "space/sign"));
  const companion = await keyPairFrom("X25519", await derive(seed, "space/box"));

  async function openBox(sealed: string, purpose = rekeyPurpose(1)): Promise<Keys | null> {
    try {
      const [sender, data] = [fromHex(sealed.slice(0, 64)), fromHex(sealed.slice(64))];
      const key = await boxKey(companion.key, sender, concat(sender, companion.publicKey), purpose);
      const secret = await crypto.subtle.decrypt(GCM, key, data);
      return await Keys.from(levelIn(purpose), new Uint8Array(secret));
    } catch {
      return null;
    }
  }
  return { signer, key: toHex(signer.publicKey), box: toHex(companion.publicKey), openBox };
}

/** A log's secret, for the holder of one companion key. */
export async function sealBox(keys: Keys, companion: string, purpose: string): Promise<string> {
  const [theirs, once] = [fromHex(companion), await keyPairFrom("X25519", random(32))];
  const key = await boxKey(once.key, theirs, concat(once.publicKey, theirs), purpose)
    .catch(() => null);
  // A member who announced an unusable key must not be able to block a removal.
  if (!key) return toHex(new Uint8Array(80));
  const sealed = await crypto.subtle.encrypt(GCM, key, keys.secret(levelIn(purpose)));
  return toHex(concat(once.publicKey, new Uint8Array(sealed)));
}

/** The first release cannot open the box to a log in a later format, and so stops there. */
export const rekeyPurpose = (format: number) => format === 1 ? "space/rekey" : "space/rekey/2";

const levelIn = (purpose: string) => purpose === OWNER_PURPOSE ? "owner" : "edit";

// Every box has a key of its own, so the nonce is zero.
const GCM = { name: "AES-GCM", iv: new Uint8Array(12) };

async function boxKey(mine: CryptoKey, theirs: Bytes, salt: Bytes, purpose: string) {
  const { subtle } = crypto;
  const other = await subtle.importKey("raw", theirs, "X25519", false, []);
  const shared = await subtle.deriveBits({ name: "X25519", public: other }, mine, 256);
  const raw = await derive(new Uint8Array(shared), purpose, 32, salt);
  return subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);
}

export const spaceKey = (log: Keys, seed: Bytes) =>
  SPACE_KEY_PREFIX + toBase32(concat(log.secret("edit"), seed));

/** `keys` own a small log that holds the space's secret, until it is used or expires. */
export interface Invitation {
  relay: string;
  keys: Keys;
}

export function invitationUrl({ relay, keys }: Invitation): string {
  return `${relay}/s/${keys.id}#${PREFIX}${toBase32(keys.secret("owner"))}`;
}

/** Signs the one `join` that an invitation allows. */
export async function invitationKey({ keys }: Invitation): Promise<MemberKey> {
  return memberKey(await derive(keys.secret("owner"), "space/invitation"));
}

export async function parseInvitation(text: string): Promise<Invitation> {
  const [, relay, id, secret] = INVITATION.exec(unmangled(text)) ?? [];
  if (!relay) {
    throw new Refusal(
      "invalid_invitation",
      `That is not a whole invitation, which looks like https://RELAY/s/ID#${PREFIX}KEY. ` +
        "Copy it again.",
    );
  }
  const keys = await Keys.fromText(`o${secret.toLowerCase()}`);
  if (keys?.id === id.toLowerCase()) return { relay: parseRelay(relay), keys };
  throw new Refusal(
    "invalid_invitation",
    "This invitation was cut short or changed on the way. Copy all of it again.",
  );
}
