/** The handoffs that this browser knows, as the relay has them or else as they were last seen. */

import { computed, type ReadonlySignal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";
import { ownKeys } from "../client/device.ts";
import { drafts } from "../client/draft.ts";
import { forget } from "../client/gate.ts";
import { index, type Indexed, isOwned, keyring, type Known } from "../client/keyring.ts";
import { confirmed, isRead, lookUp, matching } from "../client/listing.ts";
import { own as place, type Signer } from "../client/mine.ts";
import { keptInTab } from "../client/tab-storage.ts";
import { fromHex } from "../core/bytes.ts";
import { fingerprint } from "../core/entry.ts";
import { Button, Confirm, useLoaded } from "../ui/controls.tsx";
import { show } from "../ui/opening.ts";
import { Revoke } from "../ui/sharing.tsx";
import { ago, counted, now, timeLeft } from "../ui/time.ts";
import { visible } from "../ui/typed.tsx";

const ROWS = 6;
const MORE_ROWS = 20;
const REFRESH_MILLISECONDS = 60_000;
const TYPING_MILLISECONDS = 250;

const stored = keyring.live();
export const newestFirst = computed(() => stored.value?.toSorted((a, b) => b.time - a.time) ?? []);
const query = keptInTab("search", "");
// Far larger than the keyring, so it is read only for a search.
let indexed: ReadonlySignal<Indexed[] | null> | undefined;

export function Handoffs() {
  const [rows, setRows] = useState(ROWS);
  const { value: own } = useLoaded(ownKeys, []);
  const all = newestFirst.value;
  const wanted = all.length > 1 ? query.value.trim() : "";
  const records = wanted ? (indexed ??= index.live()).value : null;
  const words = useMemo(() => new Map(records?.map(({ id, words }) => [id, words])), [records]);
  const found = useMemo(() => wanted ? matching(all, wanted, words) : all, [all, wanted, words]);
  const shown = found.slice(0, rows);
  const unread = wanted ? all.filter((each) => !each.gone && !isRead(each)) : [];
  useLookups([...shown, ...unread.slice(0, MORE_ROWS)]);
  if (!all.length) return null;
  return (
    <section class="card stack tight" aria-label="In this browser">
      <h2>Handoffs in this browser</h2>
      {all.length > 1 && (
        <input
          type="search"
          aria-label="Search these handoffs"
          placeholder="Search their words"
          spellcheck={false}
          value={query.value}
          onInput={(event) => query.value = event.currentTarget.value}
        />
      )}
      <small class="found" role="status">
        {records && `${counted(found.length, "handoff")} of ${all.length.toLocaleString("en-US")}.`}
        {records && unread.length > 0 &&
          ` This may miss ${counted(unread.length, "handoff")} whose content is not read yet.`}
      </small>
      <ul class="items listing">
        {shown.map((each) => <Listed key={each.id} known={each} own={own} />)}
      </ul>
      {found.length > rows && (
        <Button class="link more" action={() => setRows(rows + MORE_ROWS)}>
          Show more of {found.length.toLocaleString("en-US")}
        </Button>
      )}
    </section>
  );
}

/** Keeps `handoffs` up to date while somebody is looking. */
function useLookups(handoffs: Known[]): void {
  const [round, setRound] = useState({ asked: new Set<string>() });
  useEffect(() => {
    const again = () => document.hidden || setRound({ asked: new Set() });
    const left = new AbortController();
    const timer = setInterval(again, REFRESH_MILLISECONDS);
    document.addEventListener("visibilitychange", again, left);
    addEventListener("online", again, left);
    return () => {
      left.abort();
      clearInterval(timer);
      confirmed.value = new Set();
    };
  }, []);
  useEffect(() => {
    const due = handoffs.filter(({ id }) => !round.asked.has(id));
    // Not for each row that flashes by while a search is typed.
    const timer = setTimeout(() => {
      for (const { id } of due) round.asked.add(id);
      lookUp(due);
    }, round.asked.size ? TYPING_MILLISECONDS : 0);
    return () => clearTimeout(timer);
  }, [round, handoffs.map(({ id }) => id).join()]);
}

function factsOf({ outline, time }: Known, own?: string[], other?: Signer): string {
  const { project, branch, agent, signer } = outline ?? {};
  const named = other ? `${other.name}${other.removed ? ", now removed" : ""}` : "another device";
  const device = signer && own && (own.includes(signer) ? "this browser" : named);
  const facts = [project, branch && `on ${branch}`, agent, device, time && ago(time)];
  return facts.filter(Boolean).join(" · ");
}

function standingOf({ id, version, gone, expiresAt, seenAt }: Known): string {
  if (gone) return "Gone from the relay";
  if (!version) return "Not opened yet";
  if (confirmed.value.has(id)) return `Version ${version} · ${timeLeft(expiresAt)}`;
  // Any write since has put its end off.
  const end = expiresAt && expiresAt < now() ? "May have expired" : timeLeft(expiresAt);
  return `As last seen${seenAt ? ` ${ago(seenAt)}` : ""}: version ${version} · ${end}`;
}

function Listed({ known, own }: { known: Known; own?: string[] }) {
  const { id, gone } = known;
  const title = known.title || "Untitled";
  const signer = fromHex(known.outline?.signer ?? "");
  const { value: print = "" } = useLoaded(() => fingerprint(signer), [known.outline?.signer]);
  const erase = () => Promise.all([forget(id), drafts.put(id, undefined)]);
  return (
    <li>
      <div class="body">
        <Button class="link" action={() => show(id)}>
          <bdi>{visible(title)}</bdi>
        </Button>
        <small>{visible(factsOf(known, own, place.value?.signers[print]))}</small>
        <small>{standingOf(known)}</small>
      </div>
      {isOwned(known) && !gone
        ? <Revoke id={id} title={title} label={`Revoke ${title}`} />
        : (
          <Confirm
            aria-label={`Forget ${title}`}
            question={`Forget “${title}”?`}
            consequence={`This browser erases its key and any draft.${
              gone ? "" : " Only the device that created it can revoke it."
            }`}
            verb="Forget it"
            action={erase}
          >
            Forget
          </Confirm>
        )}
    </li>
  );
}
