/** One secret and everything that follows from it: owner -> edit -> write key -> view -> id. */

import { LEVELS, SECRET_CHARS } from "spec/constants/page.ts";
import { type Bytes, fromBase32, random, sha256, toBase32, toHex, utf8 } from "./bytes.ts";
import { Refusal } from "./refusal.ts";
import { type Signer, signerFrom } from "./signing.ts";

export type Level = typeof LEVELS[number];

export async function derive(
  secret: Bytes,
  purpose: string,
  length = 32,
  salt: Bytes = new Uint8Array(),
): Promise<Bytes> {
  const key = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt, info: utf8(`onward/1/${purpose}`) };
  return new Uint8Array(await crypto.subtle.deriveBits(hkdf, key, length * 8));
}

export const viewSecretOf = (writePublic: Bytes) => derive(writePublic, "view");

type Secrets = Partial<Record<Level, Bytes>>;

/** A log's secret at one level. Private fields keep it out of JSON and the console's previews. */
export class Keys {
  readonly id: string;
  readonly #secrets: Secrets;
  readonly #contentKey: Bytes;
  readonly #writeKey?: Signer;

  private constructor(
    readonly level: Level,
    readonly rawId: Bytes,
    secrets: Secrets,
    contentKey: Bytes,
    writeKey?: Signer,
  ) {
    this.id = toBase32(rawId);
    this.#secrets = secrets;
    this.#contentKey = contentKey;
    this.#writeKey = writeKey;
  }

  static async from(level: Level, secret: Bytes): Promise<Keys> {
    const secrets: Secrets = { [level]: secret };
    if (secrets.owner) secrets.edit = await derive(secrets.owner, "edit");
    const writeKey = secrets.edit && await signerFrom(await derive(secrets.edit, "write"));
    if (writeKey) secrets.view = await viewSecretOf(writeKey.publicKey);
    const [rawId, contentKey] = await Promise.all([
      derive(secrets.view!, "id", 16),
      derive(secrets.view!, "content"),
    ]);
    return new Keys(level, rawId, secrets, contentKey, writeKey);
  }

  static generate(): Promise<Keys> {
    return Keys.from("owner", random(32));
  }

  /** The inverse of `text`, or null. */
  static async fromText(text: string): Promise<Keys | null> {
    const level = LEVELS.find((each) => each[0] === text[0]);
    const secret = text.length === SECRET_CHARS ? fromBase32(text.slice(1)) : null;
    return level && secret ? await Keys.from(level, secret) : null;
  }

  get contentKey(): Bytes {
    return this.#contentKey;
  }

  get writeKey(): Signer {
    this.secret("edit");
    return this.#writeKey!;
  }

  allows(level: Level): boolean {
    return level in this.#secrets;
  }

  secret(level: Level): Bytes {
    const secret = this.#secrets[level];
    if (secret) return secret;
    if (level === "edit") {
      throw new Refusal("view_only", "This link can only view. Ask its sender for the edit link.");
    }
    throw new Refusal(
      "not_owner",
      "Only the owner can do that, and this browser did not create the handoff. " +
        "Ask whoever created it.",
    );
  }

  text(level: Level = this.level): string {
    return level[0] + toBase32(this.secret(level));
  }

  /** The bearer token for the relay. Callers ask for the lowest level that does the job. */
  async token(level: Level): Promise<string> {
    return toHex(await derive(this.secret(level), `token/${level}`));
  }

  async tokenHash(level: Level): Promise<Bytes> {
    return sha256(utf8(await this.token(level)));
  }
}
