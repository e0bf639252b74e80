/** The handoff that the address names, opened. Screens and tools both act on it. */

import { computed, effect, signal, untracked } from "@preact/signals";
import { keysOf } from "../client/keyring.ts";
import { relay } from "../client/relay.ts";
import { Workspace } from "../client/workspace.ts";
import type { Keys } from "../core/keys.ts";
import { parseLink, urlOf } from "../core/links.ts";
import { asRefusal, Refusal } from "../core/refusal.ts";
import { address, navigate } from "./router.ts";

export interface Opening {
  /** As the address gives it, even if its key is lost. */
  id: string;
  /** The key was outside the fragment, so the relay has received it. */
  exposed: boolean;
  workspace?: Workspace;
  refusal?: Refusal;
}

/** Null on a screen that is not a handoff's. */
export const opening = signal<Opening | null>(null);

const VERSION = /^(\/h\/\w+)\?version=(\d{1,9})(?=#|$)/;

/** The version that the address names, or 0 for the latest. */
export const askedVersion = computed(() => Number(VERSION.exec(address.value)?.[2] ?? 0));
// Another version of the same handoff needs no new opening.
const place = computed(() => address.value.replace(VERSION, "$1"));

export function addressOf(keys: Keys, version = 0): string {
  return urlOf({ relay: relay.url, keys }).replace("#", version ? `?version=${version}#` : "#");
}

const retries = signal(0);
let done: Promise<void> = Promise.resolve();

export const reopen = () => void retries.value++;

/** Null on a screen that is not a handoff's. */
export async function openWorkspace(): Promise<Workspace | null> {
  for (let awaited; awaited !== done;) await (awaited = done);
  if (opening.value?.refusal) throw opening.value.refusal;
  return opening.value?.workspace ?? null;
}

/** Goes to a handoff that the keyring holds. */
export async function show(id: string): Promise<void> {
  if (opening.value?.workspace?.keys.id === id) return;
  navigate(addressOf(await keysOf(id)));
  await done;
}

export function unsupported(): Refusal | null {
  if (globalThis.crypto?.subtle) return null;
  return new Refusal(
    "no_webcrypto",
    "This page came over plain HTTP, where browsers switch off WebCrypto, so it can neither " +
      "encrypt nor decrypt. Open it over HTTPS or on localhost, or use the onward command.",
  );
}

export function followAddress(): void {
  effect(() => {
    retries.value;
    const left = new AbortController();
    const id = /^\/h\/([a-z0-9]{0,26})/i.exec(place.value)?.[1].toLowerCase();
    if (id === undefined) opening.value = null;
    else done = untracked(() => open(id, left.signal));
    return () => left.abort();
  });
}

async function open(id: string, left: AbortSignal): Promise<void> {
  const sent = location.pathname + location.search;
  const exposed = /[ev][a-z2-7]{52}/i.test(sent) ||
    opening.value?.id === id && opening.value.exposed;
  opening.value = { id, exposed };
  try {
    const refusal = unsupported();
    if (refusal) throw refusal;
    // The host is this page's own, whatever it looks like.
    const { keys } = await parseLink(`localhost${place.value}`);
    if (left.aborted) return;
    history.replaceState(history.state, "", addressOf(keys, askedVersion.value));
    const workspace = await Workspace.open(keys);
    if (left.aborted) return workspace.close();
    left.addEventListener("abort", () => workspace.close());
    opening.value = { id, exposed, workspace };
  } catch (error) {
    if (!left.aborted) opening.value = { id, exposed, refusal: asRefusal(error) };
  }
}
