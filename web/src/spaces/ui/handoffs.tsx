/** A space's handoffs, each as it is now, and sharing one more. */

import { useEffect, useState } from "preact/hooks";
import { keyring, keysOf } from "../../client/keyring.ts";
import { relay } from "../../client/relay.ts";
import { parseLink } from "../../core/links.ts";
import { Refusal } from "../../core/refusal.ts";
import { Confirm, tell, useLoaded, When } from "../../ui/controls.tsx";
import type { Stamped } from "../core/events.ts";
import { lastKnown, latestOf, share } from "../sharing.ts";
import { newEvent, type Space } from "../space.ts";
import { Opener } from "./dialogs.tsx";
import { Field, Form, type Values } from "./form.tsx";
import { HandoffLink } from "./parts.tsx";
import { usePlace } from "./place.ts";

const ROWS = 20;
const REFRESH_MILLISECONDS = 60_000;

export function Handoffs({ space }: { space: Space }) {
  const { handoffs } = space;
  const [count, setCount] = usePlace(space, "handoffs", ROWS);
  const [round, setRound] = useState(0);
  useEffect(() => {
    const refresh = () => document.hidden || setRound((old) => old + 1);
    const timer = setInterval(refresh, REFRESH_MILLISECONDS);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, []);
  return (
    <section class="stack tight column" aria-label="Handoffs">
      <div class="row spread">
        <h2>Handoffs</h2>
        <Opener space={space} id="share" label="Share a handoff" title="Share a handoff">
          {(keptAs, close) => <Sharing space={space} keptAs={keptAs} close={close} />}
        </Opener>
      </div>
      {!handoffs.length && <p class="muted">A handoff that is saved or shared here gets a code.</p>}
      <ul class="items listing shared">
        {handoffs.slice(0, count).map((each) => (
          <Row key={each.code + each.secret} space={space} record={each} round={round} />
        ))}
      </ul>
      {handoffs.length > count && (
        <button type="button" onClick={() => setCount(count + ROWS)}>Show older handoffs</button>
      )}
    </section>
  );
}

function Row({ space, record, round }: { space: Space; record: Stamped; round: number }) {
  const { code, secret, by, time, owner } = record;
  const { value: latest = lastKnown(secret), refusal } = useLoaded(() => latestOf(secret), [round]);
  const live = latest === "gone" ? undefined : latest;
  const title = live?.title ?? record.title;
  return (
    <li>
      <code class="tag">{code}</code>
      <div class="body">
        {latest === "gone"
          ? (
            <span>
              <s dir="auto">{title}</s> <small>Revoked or expired</small>
            </span>
          )
          : <HandoffLink space={space} secret={secret} title={title} place={code} />}
        <small>
          <bdi>{by}</bdi>, <When time={time} />
          {live && live.version > 1 && (
            <>
              {` · version ${live.version}, `}
              <When time={live.time} />
            </>
          )}
          {secret[0] === "v" && " · view only"}
        </small>
        {refusal && <small>It could not be looked up, so its title may have changed.</small>}
        {latest !== "gone" && space.isExposed(secret) && (
          <small>
            A removed member still holds this link. <code>onward space replace {code}</code>{" "}
            moves it to a new one.
          </small>
        )}
      </div>
      {[owner, space.roster.creator].includes(space.me!.name) && (
        <Confirm
          class="quiet"
          aria-label={`Unlist ${code}`}
          question="Take this handoff off the list?"
          consequence="Its code stops working. Members keep its link until it is revoked."
          verb="Unlist"
          action={() => space.write(newEvent("unshare", { code }))}
        >
          Unlist
        </Confirm>
      )}
    </li>
  );
}

async function keysFor({ known, link }: Values) {
  if (Boolean(known) === Boolean(link)) {
    throw new Refusal("invalid_input", "Either choose a handoff or paste a link.");
  }
  if (known) return keysOf(known);
  const parsed = await parseLink(link);
  if (parsed.relay === relay.url) return parsed.keys;
  throw new Refusal(
    "other_relay",
    `That handoff is on ${parsed.relay}, and this space is not. Export it there, import it on ` +
      "Home here, and share the new one.",
  );
}

function Sharing({ space, keptAs, close }: { space: Space; keptAs: string; close(): void }) {
  const { value: all } = useLoaded(() => keyring.all(), []);
  if (!all) return null;
  const mine = all.filter(({ gone }) => !gone).sort((a, b) => b.time - a.time)
    .map(({ id, title }): [string, string] => [id, title || "Untitled"]);
  const action = async (values: Values) => {
    const [keys, access] = [await keysFor(values), values.access as "edit" | "view"];
    if (!keys.allows(access)) {
      throw new Refusal("view_only", "That link can only view. Let members view, or use another.");
    }
    const code = await share(space, keys, access);
    close();
    tell(`Shared as ${code}`);
  };
  return (
    <Form verb="Share" keptAs={keptAs} action={action}>
      {mine.length > 0 && (
        <Field name="known" label="From this browser" options={[["", "None"], ...mine]} />
      )}
      <Field name="link" label={mine.length ? "Or a link" : "Its link"} line />
      <Field name="access" label="Members can" options={[["view", "View"], ["edit", "Edit"]]} />
      <small>Every member, and every member's agent, can then read all of its versions.</small>
    </Form>
  );
}
