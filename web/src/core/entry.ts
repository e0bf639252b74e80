/** Sealing and opening the entries of a log. docs/protocol gives the bytes. */

import {
  FORMAT_VERSION,
  MAX_ENTRY_BYTES,
  MAX_HEAD_PLAIN,
  MAX_PART_PLAIN,
  MAX_PARTS,
} from "spec/constants/page.ts";
import { type Bytes, concat, random, sameBytes, sha256, sha256Hex, toHex, utf8 } from "./bytes.ts";
import { derive, type Keys, viewSecretOf } from "./keys.ts";
import { Refusal } from "./refusal.ts";
import { type Signer, verifies } from "./signing.ts";
import { decodeJson, decodeStrictly, grouped, isObject } from "./text.ts";

const BLOB_HEADER = 65; // format version, salt, key commitment
const SIGNATURES = 192; // write key and signature, author's the same

export type Origin = "human" | "cli" | "mcp" | "webmcp" | "hosted";

/** Who signs. The name and the origin are claims; the key is the identity. */
export interface Actor {
  name: string;
  origin: Origin;
  key: Signer;
}

/** Why a version changed or removed something; `text` is the start of that thing's text. */
export interface Reason {
  op: string;
  text: string;
  reason: string;
}

export interface Head {
  kind: string;
  parent: string | null;
  parts: string[];
  author: string;
  origin: string;
  note: string;
  requestId: string;
  changed: string[];
  reasons: Reason[];
  access: [string, string] | null;
  /** Data that any reader may ignore. */
  extra?: unknown;
}

export interface Sealed {
  head: Bytes;
  parts: Bytes[];
  /** Takes the owner token. The entry then fits in a full log, and holds other writers back. */
  priority?: boolean;
  /** Takes the owner token. The relay stamps the entry no later than this. */
  time?: number;
}

export interface Stored {
  seq: number;
  time: number;
  head: Bytes;
  body?: Bytes;
}

/** A head whose signatures hold. */
export interface Entry {
  seq: number;
  time: number;
  hash: string;
  seal: string;
  head: Head;
  authorKey: Bytes;
}

export const fingerprint = async (publicKey: Bytes) => (await sha256Hex(publicKey)).slice(0, 16);

export function tampered(seq: number, check: string, what: string): Refusal {
  return new Refusal(
    "tampered",
    `Version ${seq} ${what}. Do not rely on it; ask its sender for a fresh link.`,
    { version: seq, check },
  );
}

export function newerFormat(what: string, details = {}): Refusal {
  return new Refusal(
    "newer_format",
    `${what}, which is newer than this page can read. Ask the relay's operator to upgrade Onward.`,
    details,
  );
}

/** The entry for position `seq`, and its hash. */
export async function sealEntry(
  keys: Keys,
  actor: Actor,
  seq: number,
  head: Partial<Head> & { kind: string },
  parts: Bytes[],
): Promise<{ sealed: Sealed; hash: string }> {
  if (parts.length > MAX_PARTS) throw tooLarge(`more than ${MAX_PARTS - 1} new attachments`);
  const hashes = await Promise.all(parts.map(sha256Hex));
  const filled = { ...head, parts: hashes, author: actor.name, origin: actor.origin };
  const text = utf8(JSON.stringify(filled));
  const digest = await digestOf(keys, seq, actor.key.publicKey, text, FORMAT_VERSION);
  const signed = concat(
    keys.writeKey.publicKey,
    await keys.writeKey.sign(concat(utf8("onward/1/write"), digest)),
    actor.key.publicKey,
    await actor.key.sign(concat(utf8("onward/1/author"), digest)),
    text,
  );
  const blobs = await Promise.all(
    [signed, ...parts].map((plain, slot) => sealBlob(keys, seq, slot, plain)),
  );
  if (blobs.reduce((sum, blob) => sum + blob.length, 0) > MAX_ENTRY_BYTES) {
    throw tooLarge(`over ${MAX_ENTRY_BYTES >> 20} MiB even when compressed`);
  }
  return { sealed: { head: blobs[0], parts: blobs.slice(1) }, hash: toHex(digest) };
}

/** A head whose signatures hold, before its text is read. */
export async function signedBy(keys: Keys, { seq, head }: Stored, version = FORMAT_VERSION) {
  const plain = await openBlob(keys, seq, 0, head, version);
  if (plain.length < SIGNATURES) throw tampered(seq, "malformed", "has a head that is too short");
  const [writeKey, authorKey] = [plain.slice(0, 32), plain.slice(96, 128)];
  const text = plain.subarray(SIGNATURES);
  const digest = await digestOf(keys, seq, authorKey, text, version);
  const [viewSecret, written, authored] = await Promise.all([
    viewSecretOf(writeKey),
    verifies(writeKey, plain.slice(32, 96), concat(utf8("onward/1/write"), digest)),
    verifies(authorKey, plain.slice(128, 192), concat(utf8("onward/1/author"), digest)),
  ]);
  // Only the true write key derives the view secret, so a viewer cannot bring their own.
  if (!written || !sameBytes(viewSecret, keys.secret("view"))) {
    throw tampered(seq, "write_signature", "was not signed by a holder of the edit link");
  }
  if (!authored) {
    throw tampered(seq, "author_signature", "was not signed by the author that it names");
  }
  return { authorKey, text, hash: toHex(digest) };
}

export async function openHead(keys: Keys, stored: Stored): Promise<Entry> {
  const { seq, time } = stored;
  const { authorKey, text, hash } = await signedBy(keys, stored);
  const read = readHead(text);
  if (!read) throw tampered(seq, "malformed", "has a head that cannot be read");
  return { seq, time, hash, seal: hash.slice(0, 8), head: read, authorKey };
}

export async function openPart(keys: Keys, entry: Entry, index: number, blob?: Bytes) {
  if (!blob || index >= entry.head.parts.length) {
    throw tampered(entry.seq, "part", "lacks part of its content");
  }
  const plain = await openBlob(keys, entry.seq, index + 1, blob);
  if (await sha256Hex(plain) !== entry.head.parts[index]) {
    throw tampered(entry.seq, "part", "holds other content than its author signed");
  }
  return plain;
}

/** Part 0, as JSON. */
export async function openBody(keys: Keys, entry: Entry, blob?: Bytes): Promise<unknown> {
  const plain = await openPart(keys, entry, 0, blob);
  try {
    return decodeJson(plain);
  } catch {
    throw tampered(entry.seq, "malformed", "has content that cannot be read");
  }
}

export function checkParent(entry: Entry, parent: string | null): void {
  if (entry.head.parent !== parent) {
    throw tampered(entry.seq, "chain", "does not follow from the version before it");
  }
}

export async function sealBlob(keys: Keys, seq: number, slot: number, plain: Bytes) {
  if (plain.length > limitOf(slot)) {
    const what = slot ? "a state or attachment" : "a note and reasons";
    throw tooLarge(`${what} of more than ${grouped(limitOf(slot) >> 10)} KiB`);
  }
  const salt = random(32);
  const { key, gcm, commitment } = await blobKey(
    keys,
    salt,
    place(keys, seq, slot, FORMAT_VERSION),
  );
  const packed = new Response(slices(plain).pipeThrough(new CompressionStream("deflate")));
  const sealed = await crypto.subtle.encrypt(gcm, key, await packed.arrayBuffer());
  return concat(Uint8Array.of(FORMAT_VERSION), salt, commitment, new Uint8Array(sealed));
}

export async function openBlob(
  keys: Keys,
  seq: number,
  slot: number,
  blob: Bytes,
  version = FORMAT_VERSION,
) {
  const [format] = blob;
  if (format > version) throw newerFormat(`Version ${seq} is in format ${format}`, { format });
  const altered = () => tampered(seq, "cipher", "was altered or moved after it was sealed");
  if (blob.length < BLOB_HEADER || blob[0] !== version) throw altered();
  const { key, gcm, commitment } = await blobKey(
    keys,
    blob.slice(1, 33),
    place(keys, seq, slot, version),
  );
  if (!sameBytes(commitment, blob.subarray(33, BLOB_HEADER))) throw altered();
  const packed = await crypto.subtle.decrypt(gcm, key, blob.subarray(BLOB_HEADER)).catch(() => {
    throw altered();
  });
  return inflate(seq, new Uint8Array(packed), limitOf(slot));
}

function readHead(text: Bytes): Head | null {
  let given;
  try {
    given = decodeStrictly(text);
  } catch {
    return null;
  }
  if (!isObject(given)) return null;
  const { kind, parent = null, author = "", origin = "", note = "", requestId = "" } = given;
  const { parts = [], changed = [], reasons = [], access = null, extra } = given;
  const texts = (list: unknown) =>
    Array.isArray(list) && list.every((each) => typeof each === "string");
  const sound = texts([kind, parent ?? "", author, origin, note, requestId]) &&
    texts(parts) && texts(changed) && (access === null || texts(access) && access.length === 2) &&
    Array.isArray(reasons) && reasons.every((each) => texts([each?.op, each?.text, each?.reason]));
  if (!sound) return null;
  return { kind, parent, parts, author, origin, note, requestId, changed, reasons, access, extra };
}

async function inflate(seq: number, packed: Bytes, limit: number): Promise<Bytes> {
  const reader = slices(packed).pipeThrough(new DecompressionStream("deflate")).getReader();
  const pieces = [];
  for (let size = 0; size <= limit;) {
    const { value } = await reader.read().catch(() => {
      throw tampered(seq, "malformed", "cannot be decompressed");
    });
    if (!value) return concat(...pieces);
    pieces.push(value);
    size += value.length;
  }
  await reader.cancel();
  throw tampered(seq, "size", `expands past the limit of ${grouped(limit >> 10)} KiB`);
}

/** A browser inflates a whole chunk at once, so only small chunks let a limit stop a bomb. */
function slices(bytes: Bytes): ReadableStream<BufferSource> {
  let at = 0;
  return new ReadableStream({
    pull: (stream) =>
      at < bytes.length ? stream.enqueue(bytes.subarray(at, at += 32 * 1024)) : stream.close(),
  });
}

async function blobKey(keys: Keys, salt: Bytes, additionalData: Bytes) {
  const material = await derive(keys.contentKey, "blob", 76, salt);
  const uses: KeyUsage[] = ["encrypt", "decrypt"];
  return {
    key: await crypto.subtle.importKey("raw", material.slice(0, 32), "AES-GCM", false, uses),
    gcm: { name: "AES-GCM", iv: material.slice(32, 44), additionalData },
    commitment: material.slice(44),
  };
}

function place(keys: Keys, seq: number, slot: number, version: number): Bytes {
  const position = new DataView(new ArrayBuffer(6));
  position.setUint32(0, seq);
  position.setUint16(4, slot);
  return concat(Uint8Array.of(version), keys.rawId, new Uint8Array(position.buffer));
}

/** Over the plaintext: a viewer can re-encrypt a head, and that must not change its hash. */
function digestOf(
  keys: Keys,
  seq: number,
  authorKey: Bytes,
  text: Bytes,
  version: number,
): Promise<Bytes> {
  return sha256(concat(place(keys, seq, 0, version), authorKey, text));
}

const limitOf = (slot: number) => slot ? MAX_PART_PLAIN : MAX_HEAD_PLAIN;

function tooLarge(what: string): Refusal {
  return new Refusal("too_large", `This would store ${what}. Make it smaller, or split it up.`);
}
