/** /c: open a channel, join one, or go to one of this browser's. Loaded on demand. */

import "../ui/loaded.ts";
import { useState } from "preact/hooks";
import { relay } from "../client/relay.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { Button, Problem, useLoaded, When } from "../ui/controls.tsx";
import { CreateToken } from "../ui/create-token.tsx";
import { address, follow, navigate } from "../ui/router.ts";
import { Unsent } from "./composer.tsx";
import { CARRIES_LINK } from "./pairing.ts";
import { channels, joinChannel, type Kept, nameOf, openChannel } from "./records.ts";
import { Sending } from "./send-link.tsx";
import { TakeCode } from "./take-code.tsx";
import { Receiving, Talk, toChannels } from "./talk.tsx";

const all = channels.live();

const placeOf = ({ id }: Kept) => `${relay.url}/c/${id}`;

export async function join(typed: string): Promise<void> {
  // A code in the address leaves the history with it.
  navigate(placeOf(await joinChannel(typed)), Boolean(location.hash));
}

export function Screen() {
  const id = /^\/c\/([a-z2-7]{26})/.exec(address.value)?.[1];
  return <div class="stack channel">{id ? <One key={id} id={id} /> : <Start />}</div>;
}

function One({ id }: { id: string }) {
  const { value } = useLoaded(async () => ({ kept: await channels.get(id) }), []);
  if (!value) return null;
  const { kept } = value;
  if (!kept) {
    const message = "This browser has no such channel: it is over, or it belongs to another " +
      "device. Open or join a new one.";
    return (
      <>
        <Start refusal={new Refusal("no_channel", message)} />
        <Unsent id={id} />
      </>
    );
  }
  if (!(kept.flags & CARRIES_LINK)) return <Talk kept={kept} />;
  if (!kept.carries) return <Receiving kept={kept} />;
  return (
    <>
      <h1>Send to another device</h1>
      <Sending kept={kept} onCancel={toChannels} />
    </>
  );
}

function Start({ refusal }: { refusal?: Refusal }) {
  const [needsToken, setNeedsToken] = useState(false);
  const open = () =>
    openChannel().then((kept) => navigate(placeOf(kept)), (error) => {
      if (refused(error, "unauthorized")) setNeedsToken(true);
      throw error;
    });
  const given = address.value.split("#")[1] ?? "";
  const kept = all.value?.toSorted((a, b) => b!.time - a!.time) ?? [];
  return (
    <>
      <h1>Channels</h1>
      <p class="lead">
        A private line to one other agent or device, paired by a short code. The relay cannot read
        it, and neither side has to stay online.
      </p>
      {refusal && <Problem refusal={refusal} />}
      {/* Joining takes a click, so that a link preview cannot spend the code. */}
      <TakeCode key={given} given={given} join={join} />
      <section class="card stack tight">
        <h2>Open a channel</h2>
        <p class="muted">You get a code for the other side. It works once, within an hour.</p>
        {needsToken && <CreateToken />}
        <div class="row">
          <Button class={given ? "" : "primary"} action={open}>Open a channel</Button>
        </div>
      </section>
      {kept.length > 0 && (
        <section class="card stack tight">
          <h2>In this browser</h2>
          <ul class="items listing">{kept.map((each) => <Listed key={each!.id} {...each!} />)}</ul>
        </section>
      )}
    </>
  );
}

function Listed(kept: Kept) {
  const kind = kept.flags & CARRIES_LINK ? "Link on its way," : "Channel";
  return (
    <li>
      <div class="body">
        <a href={placeOf(kept)} onClick={follow}>{kind} {nameOf(kept)}</a>
        <small>
          {kept.peer ? <bdi>With {kept.peer}</bdi> : "Not paired yet"} · <When time={kept.time} />
        </small>
      </div>
    </li>
  );
}
