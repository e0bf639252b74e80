/** "Send to another device": a code that moves a handoff's live link. Loaded on demand. */

import "../ui/loaded.ts";
import { useState } from "preact/hooks";
import { relay } from "../client/relay.ts";
import type { Keys } from "../core/keys.ts";
import { urlOf } from "../core/links.ts";
import { asRefusal, type Refusal } from "../core/refusal.ts";
import { Button, Dialog, Notice, Problem, useLoaded } from "../ui/controls.tsx";
import { HostedPeer, ShownCode, useConversation } from "./parts.tsx";
import { channels, type Kept, openChannel } from "./records.ts";

export function SendLink({ keys, onClose }: { keys: Keys; onClose(): void }) {
  const accesses = keys.allows("edit") ? ["edit", "view"] as const : ["view"] as const;
  const url = (access: "edit" | "view") => urlOf({ relay: relay.url, keys }, access);
  const [made, setMade] = useState<{ kept?: Kept; refusal?: Refusal }>({});
  // A code that this browser showed earlier goes on where it stopped.
  const { value: all } = useLoaded(() => channels.all(), []);
  const kept = made.kept ?? all?.find((each) => accesses.map(url).includes(each?.carries ?? ""));
  const make = (access: "edit" | "view") =>
    openChannel(url(access)).then(
      (kept) => setMade({ kept }),
      (error) => setMade({ refusal: asRefusal(error) }),
    );
  return (
    <Dialog title="Send to another device" onClose={onClose}>
      {kept && <Sending kept={kept} onCancel={onClose} />}
      {!kept && all && (
        <>
          <p>
            You get a short code to enter on the other device. The link then moves between the two,
            and the relay cannot read it.
          </p>
          {made.refusal && <Problem refusal={made.refusal} />}
          <div class="row halves">
            {accesses.map((access, i) => (
              <Button
                key={access}
                class={i ? "" : "primary"}
                action={() => make(access)}
              >
                {access === "edit" ? "Send the edit link" : "Send the view-only link"}
              </Button>
            ))}
          </div>
        </>
      )}
    </Dialog>
  );
}

export function Sending({ kept, onCancel }: { kept: Kept; onCancel(): void }) {
  const conversation = useConversation(kept);
  if (!conversation) return null;
  const { moved, trouble, ended } = conversation;
  const what = kept.carries!.includes("#e") ? "the edit link" : "the view-only link";
  if (moved.value) {
    return (
      <>
        <Notice title="The link is sent">
          <p>It is {what}.</p>
        </Notice>
        {conversation.peerHosted && <HostedPeer />}
      </>
    );
  }
  return (
    <>
      {trouble.value && <Problem refusal={trouble.value} />}
      {!ended && (
        <>
          <strong>This code sends {what}.</strong>
          <ShownCode kept={kept} />
          <p class="presence" role="status">
            Waiting for the other device. Keep this open: while it is closed, the other device waits
            in vain. Open it again to finish.
          </p>
          <Button class="risky" action={() => conversation.close().then(onCancel)}>
            Cancel the code
          </Button>
        </>
      )}
    </>
  );
}
