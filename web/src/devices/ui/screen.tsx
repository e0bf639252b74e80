/** My devices: who they are, and the ways in and out. */

import "../../ui/loaded.ts";
import { useEffect, useState } from "preact/hooks";
import { INVITATION_MS } from "spec/constants/devices.ts";
import { type Own, own as place } from "../../client/mine.ts";
import { Button, When } from "../../ui/controls.tsx";
import { Lazy } from "../../ui/features.tsx";
import { address } from "../../ui/router.ts";
import { timeLeft } from "../../ui/time.ts";
import { visible } from "../../ui/typed.tsx";
import { startAnew } from "../actions.ts";
import { type Card, devices, doors, names } from "../core/roster.ts";
import { sync, unheard } from "../exchange.ts";
import { hasInvitation } from "../recognising.ts";
import { isFree, isRemoved, visits } from "../storage.ts";
import { AddDevice, Recovery } from "./doors.tsx";
import { Entering, Entrance, restoring } from "./entering.tsx";
import { Advice, browserName, Freshness, News, Removed } from "./parts.tsx";
import { Removals, Remove } from "./removing.tsx";

const heard = visits.live();
const loadCarried = () => import("./carried.tsx");

export function Screen() {
  const fragment = address.value.split("#")[1] ?? "";
  if (place.value === undefined) return null;
  if (hasInvitation(fragment)) return <Entering key={fragment} given={fragment} />;
  if (restoring.value) return <Entering key={restoring.value} given={restoring.value} />;
  if (/^h[0-9a-f]{11}$/.test(fragment)) {
    return (
      <Lazy load={loadCarried}>
        {({ Carried }) => <Carried key={fragment} reference={fragment} />}
      </Lazy>
    );
  }
  return <Devices own={place.value} forRecovery={fragment === "recovery"} />;
}

function Devices({ own, forRecovery }: { own: Own | null; forRecovery: boolean }) {
  const [name, setName] = useState(browserName);
  useEffect(() => void sync(), []);
  const isOut = own && isRemoved(own);
  const isPaired = own && !isOut && !isFree(own);
  return (
    <div class="stack narrow">
      <h1>My devices</h1>
      <p class="lead">
        Your browsers and machines share one list of handoffs, and your spaces. The relay carries
        that, and cannot read it.
      </p>
      {isOut
        ? (
          <Removed>
            <Button action={startAnew}>Go on with this browser alone</Button>
          </Removed>
        )
        : (
          <>
            <News />
            {own && <Removals own={own} />}
            <section class="card stack tight" aria-label="Devices">
              <h2>Devices</h2>
              {own ? <Listing own={own} /> : <Naming name={name} onChange={setName} />}
              <div class="row">
                <AddDevice own={own} name={name} />
              </div>
            </section>
            <Recovery own={own} name={name} wanted={forRecovery} />
          </>
        )}
      {!isPaired && <Entrance />}
    </div>
  );
}

function Naming({ name, onChange }: { name: string; onChange(name: string): void }) {
  return (
    <>
      <p class="muted">This browser is on its own.</p>
      <label>
        <small>A name for this browser</small>
        <input
          type="text"
          autocomplete="off"
          dir="auto"
          spellcheck={false}
          value={name}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </label>
    </>
  );
}

function Listing({ own }: { own: Own }) {
  const { roster, key: mine } = own;
  const called = names(roster);
  const place = ({ key, time }: Card) => key === mine ? -1 : time;
  return (
    <>
      <ul class="items listing">
        {devices(roster).sort((a, b) => place(a) - place(b)).map((card) => (
          <li key={card.key}>
            <div class="body">
              <strong>
                <bdi>{visible(called.get(card.key)!)}</bdi>
              </strong>
              {card.key === mine ? <small>This browser</small> : <LastSent device={card.key} />}
            </div>
            {card.key !== mine && <Remove card={card} name={called.get(card.key)!} />}
          </li>
        ))}
        {doors(roster).filter(({ kind }) => kind === "invitation").map((card) => (
          <li key={card.key}>
            <div class="body">
              <strong>An invitation</strong>
              <small>
                Made on <bdi>{visible(called.get(card.by) ?? "another device")}</bdi>{" "}
                <When time={card.time} /> · {timeLeft(card.time + INVITATION_MS)}
              </small>
            </div>
            <Remove card={card} name="this invitation" />
          </li>
        ))}
      </ul>
      <Freshness own={own} />
    </>
  );
}

function LastSent({ device }: { device: string }) {
  const [visit, why] = [heard.value?.find(({ key }) => key === device), unheard.value.get(device)];
  return (
    <>
      {visit && (
        <small>
          Its list last changed <When time={visit.time} />
        </small>
      )}
      {why && (
        <small>
          <Advice text={why} />
        </small>
      )}
    </>
  );
}
