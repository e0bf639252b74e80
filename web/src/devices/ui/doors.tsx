/** Making an invitation or a recovery phrase. Each is shown once, and never stored. */

import { useEffect, useState } from "preact/hooks";
import type { Own } from "../../client/mine.ts";
import { relay } from "../../client/relay.ts";
import { LOCAL_ONLY } from "../../client/writes.ts";
import { isLoopback } from "../../core/links.ts";
import { sleep } from "../../spaces/reads.ts";
import {
  Button,
  Confirm,
  CopyButton,
  Dialog,
  download,
  Icon,
  Notice,
  useLoaded,
  When,
} from "../../ui/controls.tsx";
import { Lazy } from "../../ui/features.tsx";
import { span } from "../../ui/time.ts";
import { visible } from "../../ui/typed.tsx";
import { addDevice, type Made, makeRecovery } from "../actions.ts";
import { recoveryFile } from "../core/invitations.ts";
import { type Card, doors, has, names } from "../core/roster.ts";
import { sync, trouble } from "../exchange.ts";
import { keysOf, read } from "../logs.ts";
import { Arrived } from "./parts.tsx";
import { Remove } from "./removing.tsx";

// A door's log does not exist until someone comes through it, so there is nothing to wait on.
const LOOK_EVERY = 3_000;

const loadQr = () => import("../../ui/qr.tsx");

interface Props {
  own: Own | null;
  /** For this browser, if it has none yet. */
  name: string;
}

export function AddDevice({ own, name }: Props) {
  const [made, setMade] = useState<Made | null>(null);
  const close = () => setMade(null);
  return (
    <>
      <Button class="primary" action={async () => setMade(await addDevice(name))}>
        <Icon name="plus" />Add a device
      </Button>
      {made && own && (
        <Dialog title="Add a device" onClose={close}>
          <Invited own={own} door={made.key} text={made.text} />
          <div class="row end">
            <Button action={close}>Done</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Invited({ own, door, text }: { own: Own; door: string; text: string }) {
  const isOpen = has(own.roster, door);
  useEffect(() => {
    let isWanted = isOpen;
    const look = async () => {
      for (await sleep(LOOK_EVERY); isWanted; await sleep(LOOK_EVERY)) await sync();
    };
    look();
    return () => void (isWanted = false);
  }, [isOpen]);
  if (!isOpen) {
    const came = own.roster.cards.find(({ by }) => by === door);
    return (
      <p role="status">
        {came
          ? (
            <>
              <bdi>{visible(names(own.roster).get(came.key)!)}</bdi> has joined.
            </>
          )
          : "This invitation has ended."}
      </p>
    );
  }
  return (
    <>
      <p>
        Scan or open this in another browser. On a machine, give it to{" "}
        <code>onward devices join</code>. It works once, for seven days. Until then it opens all
        your work, so keep it private.
      </p>
      {isLoopback(relay.url) && <small>{LOCAL_ONLY}</small>}
      {!own.syncedAt && <Unsent />}
      <div class="row">
        <CopyButton class="primary" text={text}>Copy the invitation</CopyButton>
      </div>
      <Lazy load={loadQr}>
        {({ QrCode }) => <QrCode text={text} label="QR code of the invitation" />}
      </Lazy>
      <details>
        <summary>Show it as text</summary>
        <p class="copyable">{text}</p>
      </details>
    </>
  );
}

function Unsent() {
  return (
    <Notice tone="warning" title="This opens nothing until this browser has synced">
      <p>{trouble.value?.message}</p>
    </Notice>
  );
}

export function Recovery({ own, name, wanted }: Props & { wanted: boolean }) {
  const [made, setMade] = useState<Made | null>(null);
  const cards = own ? doors(own.roster).filter(({ kind }) => kind === "recovery") : [];
  const make = async () => setMade(await makeRecovery(name));
  const [isKept, setKept] = useState(false);
  const putAway = () => {
    setMade(null);
    setKept(true);
  };
  if (made && cards.some(({ key }) => key === made.key)) {
    return (
      <section class="card stack" aria-label="Recovery">
        <Arrived key="shown">Keep these nine words somewhere else</Arrived>
        <p>
          They are shown only now. Whoever has them can read and change all your handoffs, and act
          as you in your spaces. You will also need this relay's address, {relay.url}.
        </p>
        {!own!.syncedAt && <Unsent />}
        <Cap card={cards[0]} syncedAt={own!.syncedAt} />
        <Phrase text={made.text} onDone={putAway} />
      </section>
    );
  }
  return (
    <section class="card stack tight" aria-label="Recovery">
      {wanted || isKept ? <Arrived key="offered">Recovery</Arrived> : <h2>Recovery</h2>}
      <p class="muted">
        Nine words, or a file, that bring back your handoffs and spaces in a new browser or on a
        machine, if this browser's storage and your other devices are lost. They do not bring back
        drafts.
      </p>
      {cards.map((card) => (
        <div key={card.key} class="stack tight">
          <p>
            {card.time
              ? (
                <>
                  A phrase was made <When time={card.time} />.
                </>
              )
              : "You have a phrase."} It covers whatever has been synced.
          </p>
          <Cap card={card} syncedAt={own!.syncedAt} />
        </div>
      ))}
      <div class="row">
        {cards.length
          ? (
            <Confirm
              question="Make a new recovery phrase?"
              consequence="It takes the place of the earlier phrase and file, which then restore nothing."
              verb="Make it"
              action={make}
            >
              Make a new phrase
            </Confirm>
          )
          : <Button action={make}>Make a recovery phrase</Button>}
        {cards.map((card) => <Remove key={card.key} card={card} name="the recovery phrase" />)}
      </div>
    </section>
  );
}

function Phrase({ text, onDone }: { text: string; onDone(): void }) {
  const save = () => download("onward-recovery.txt", recoveryFile(text, relay.url));
  return (
    <>
      <ol class="phrase" aria-label="Recovery phrase" translate={false}>
        {text.split(" ").map((word, at) => <li key={at}>{word}</li>)}
      </ol>
      <div class="row">
        <Button action={save}>
          <Icon name="download" />Download the file
        </Button>
        <CopyButton text={text}>Copy the words</CopyButton>
        <Button class="primary push" action={onDone}>I have kept them</Button>
      </div>
    </>
  );
}

/** An operator can cap how long the relay keeps anything. */
function Cap({ card, syncedAt }: { card: Card; syncedAt: number }) {
  const { value: page } = useLoaded(async () => read(await keysOf(card.log), {}), [!syncedAt]);
  if (!page?.ttl) return null;
  return (
    <p>
      This relay keeps nothing unchanged for more than{" "}
      {span(page.ttl * 1000)}. The phrase can stop working if you stay away for half of that.
    </p>
  );
}
