/** Spaces: /s lists them, /s/new makes one, /s/ID is a board or invitation, /s/ID/TASK a task. */

import "../../ui/loaded.ts";
import "./style.ts";
import { useEffect, useState } from "preact/hooks";
import { relay } from "../../client/relay.ts";
import { sameBytes } from "../../core/bytes.ts";
import { Refusal } from "../../core/refusal.ts";
import { Button, Confirm, Notice, useLoaded } from "../../ui/controls.tsx";
import { address, navigate } from "../../ui/router.ts";
import { parseInvitation } from "../core/keys.ts";
import { forget, positions, seats } from "../storage.ts";
import { Space } from "../space.ts";
import { useAlerts } from "./alerts.tsx";
import { Board } from "./board.tsx";
import { Creating } from "./creating.tsx";
import { Joining } from "./joining.tsx";
import { SpaceList } from "./listing.tsx";
import { Failed } from "./parts.tsx";
import { Stuck } from "./stuck.tsx";
import { TaskScreen } from "./task.tsx";

export function Screen() {
  const [, id, task] = /^\/s\/([a-z\d]+)(?:\/(t[\da-f]+))?/i.exec(address.value) ?? [];
  const [tries, setTries] = useState(0);
  const again = () => setTries(tries + 1);
  if (!id) return <SpaceList />;
  if (id === "new") return <Creating />;
  if (/onward.{1,4}inv|#./i.test(address.value)) return <Invited key={address.value} />;
  return <Seated key={`${id} ${tries}`} id={id.toLowerCase()} task={task} again={again} />;
}

function Invited() {
  // The host is this page's own, whatever it looks like.
  const { value, refusal } = useLoaded(
    () => parseInvitation(`http://localhost${address.value}`),
    [],
  );
  if (refusal) return <Failed title="This invitation is damaged" refusal={refusal} />;
  return value ? <Joining invitation={value} /> : null;
}

async function opened(id: string): Promise<Space> {
  const seat = await seats.get(id);
  if (seat && !seat.pending) return Space.open(seat);
  throw new Refusal(
    "not_a_member",
    "A board opens only in a browser that has joined. On a device where you are a member, " +
      "choose “Add a device of mine” or run `onward space invite --device`, and open the whole " +
      "invitation here.",
  );
}

const HEADLINES: Record<string, string> = {
  not_a_member: "This browser is not in that space",
  removed: "You are no longer in this space",
  gone: "This space is gone",
  tampered: "This space's history has changed",
};

function Seated({ id, task, again }: { id: string; task?: string; again(): void }) {
  const { value: space, refusal: failure } = useLoaded(() => opened(id), []);
  useEffect(() => {
    const left = new AbortController();
    space?.follow(left.signal);
    return () => left.abort();
  }, [space]);
  // Removing one of my devices gives the others a new key.
  useEffect(() => {
    const before = seats.get(id);
    return seats.watch(async () => {
      const [old, seat] = [await before, await seats.get(id)];
      if (old && seat && !sameBytes(old.seed, seat.seed)) again();
    });
  }, []);
  const trouble = space?.trouble.value;
  const refusal = failure ?? (trouble && trouble.reason in HEADLINES ? trouble : null);
  useAlerts(refusal ? undefined : space);
  if (refusal) {
    return (
      <Failed title={HEADLINES[refusal.reason] ?? "This space does not open"} refusal={refusal}>
        <Remedy id={id} reason={refusal.reason} again={again} />
      </Failed>
    );
  }
  if (!space) return <p class="muted" role="status">Decrypting…</p>;
  // Between a removal's arrival and the refusal that follows it.
  if (!space.me) return null;
  return (
    <>
      {trouble && (
        <Notice tone="warning" title={trouble.message}>
          <p>You see the last state that arrived. The page keeps trying.</p>
        </Notice>
      )}
      <Stuck space={space} />
      {task ? <TaskScreen key={task} space={space} id={task} /> : <Board space={space} />}
    </>
  );
}

function Remedy({ id, reason, again }: { id: string; reason: string; again(): void }) {
  if (reason === "removed" || reason === "gone") {
    const leave = () => forget(id).then(() => navigate(`${relay.url}/s`));
    return <Button action={leave}>Forget this space</Button>;
  }
  if (reason === "tampered") {
    return (
      <Confirm
        question="Accept the relay's history?"
        consequence="This browser forgets what it saw. Do this only if you know why the history changed."
        verb="Accept it"
        action={() => positions.put(id, undefined).then(again)}
      >
        Accept the history as it is now
      </Confirm>
    );
  }
  return reason === "not_a_member" ? null : <Button action={again}>Try again</Button>;
}
