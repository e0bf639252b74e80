/** On a paired browser's Home: how fresh the shared list is, and the handoffs that are elsewhere. */

import "../../ui/loaded.ts";
import { useEffect, useState } from "preact/hooks";
import type { Own } from "../../client/mine.ts";
import { relay } from "../../client/relay.ts";
import { urlOf } from "../../core/links.ts";
import { Button } from "../../ui/controls.tsx";
import { follow } from "../../ui/router.ts";
import { Typed, visible } from "../../ui/typed.tsx";
import { phrases } from "../core/roster.ts";
import { type Elsewhere, elsewhere } from "../elsewhere.ts";
import { sync, unheard } from "../exchange.ts";
import { keysOf } from "../logs.ts";
import { isRemoved } from "../storage.ts";
import { Freshness, inWords, News, otherNames, Removed } from "./parts.tsx";

const ROWS = 4;
const MORE_ROWS = 20;

export function OnHome({ own }: { own: Own }) {
  const [rows, setRows] = useState(ROWS);
  useEffect(() => void sync(), []);
  const link = <a href={`${relay.url}/d`} onClick={follow}>Manage devices</a>;
  if (isRemoved(own)) return <Removed>{link}</Removed>;
  const [others, all] = [otherNames(own), elsewhere.value ?? []];
  const hasPhrase = phrases(own.roster).length > 0;
  if (!others.length && !hasPhrase) return <News />;
  return (
    <section class="card stack tight" aria-label="My devices">
      <div class="row spread">
        <h2>My devices</h2>
        {link}
      </div>
      <News />
      <p class="muted">
        {others.length
          ? <Typed text={`Your handoffs and spaces are shared with ${inWords(others)}.`} />
          : "Your handoffs and spaces are synced for your recovery phrase."}
        {[...unheard.value.values()].some(Boolean) && " Not all of their lists have arrived."}
      </p>
      {all.length > 0 && (
        <ul class="items" aria-label="Handoffs that are not on this relay">
          {all.slice(0, rows).map((each) => <Listed key={each.reference} item={each} />)}
        </ul>
      )}
      {all.length > rows && (
        <Button class="link more" action={() => setRows(rows + MORE_ROWS)}>
          Show more of {all.length.toLocaleString("en-US")}
        </Button>
      )}
      <Freshness own={own} />
    </section>
  );
}

function Listed({ item }: { item: Elsewhere }) {
  const title = <bdi>{visible(item.title || "Untitled")}</bdi>;
  const open = async () =>
    location.assign(urlOf({ relay: item.relay, keys: await keysOf(item.secret) }));
  const where = item.carried ? `Kept on ${inWords(item.on)}` : `Opens at ${item.relay}`;
  return (
    <li>
      <div class="body">
        {item.carried
          ? <a href={`${relay.url}/d#${item.reference}`} onClick={follow}>{title}</a>
          : <Button class="link" action={open}>{title}</Button>}
        <small>Version {item.version} · {visible(where)}</small>
      </div>
    </li>
  );
}
