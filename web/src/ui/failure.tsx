/** A link that does not open: the cause, and what can still be done. */

import { drafts, newDraft, tidied } from "../client/draft.ts";
import { forgetSeen, keyring, revoked } from "../client/keyring.ts";
import { own } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { sha256Hex } from "../core/bytes.ts";
import { makeExport } from "../core/exports.ts";
import { Refusal } from "../core/refusal.ts";
import { withSection } from "../core/state.ts";
import type { Json } from "../core/text.ts";
import { unknownNames } from "../core/unknown.ts";
import { Button, Confirm, download, Icon, useLoaded } from "./controls.tsx";
import { Lazy } from "./features.tsx";
import { reopen, show } from "./opening.ts";
import { navigate } from "./router.ts";

const HEADLINES: Record<string, string> = {
  missing_key: "This link has no key",
  cut_key: "This link was cut short",
  damaged_link: "This link is damaged",
  gone: "This handoff is gone",
  unreachable: "No connection to the relay",
  no_webcrypto: "This page needs HTTPS",
};
const KEY_FAULTS = ["missing_key", "cut_key", "damaged_link"];

export function Failure({ id, refusal }: { id: string; refusal: Refusal }) {
  const { reason, message } = refusal;
  const { value: known } = useLoaded(() => keyring.get(id), [id]);
  const { value: successor } = useLoaded(async () => {
    return keyring.get(reason === "gone" && (await revoked.get(id))?.successor || "");
  }, [id, reason]);
  const badKey = KEY_FAULTS.includes(reason);
  return (
    <div class="stack narrow">
      {reason === "tampered"
        ? <BrokenSeal refusal={refusal} id={id} alone />
        : (
          <div class="stack tight" role="alert">
            <h1>{HEADLINES[reason] ?? "This link does not open"}</h1>
            <p class="lead">{message}</p>
          </div>
        )}
      <div class="row">
        {successor && (
          <Button class="primary" action={() => show(successor.id)}>Open the new link</Button>
        )}
        {badKey && known && (
          <Button class="primary" action={() => show(id)}>Open it with this browser's key</Button>
        )}
        {!badKey && !["gone", "no_webcrypto"].includes(reason) && (
          <Button action={reopen}>Try again</Button>
        )}
      </div>
      {reason === "gone" && own.value && !successor && (
        <Lazy load={() => import("../devices/ui/successor.tsx")}>
          {({ Successor }) => <Successor id={id} />}
        </Lazy>
      )}
      <Rescue id={id} />
    </div>
  );
}

export function BrokenSeal(
  { refusal, id, alone }: { refusal: Refusal; id: string; alone?: boolean },
) {
  const Heading = alone ? "h1" : "h2";
  return (
    <div class="alarm stack tight" role="alert">
      <Heading class="row">
        <Icon name="alert" />The seal is broken
      </Heading>
      <p>{refusal.message}</p>
      {["fork", "rollback"].includes(refusal.details.check as string) && (
        <div class="row">
          <Confirm
            question="Accept the relay's history?"
            consequence="This browser forgets the version that it saw. Do this only if you know why the history changed."
            verb="Accept it"
            action={() => forgetSeen(id).then(reopen)}
          >
            Accept the history as it is now
          </Confirm>
        </div>
      )}
    </div>
  );
}

/** A draft outlives its handoff. */
export function Rescue({ id }: { id: string }) {
  const { value: record } = useLoaded(() => drafts.get(id), [id]);
  if (!record) return null;
  const current = async () => {
    const { state, attachments } = await drafts.get(id) ?? record;
    // Any other attachment's content went with the handoff, and could not be saved again.
    const held = await Promise.all(attachments.map(sha256Hex));
    const kept = state.attachments?.filter((item: Json) => held.includes(item.sha256));
    return { state: withSection(tidied(state), "attachments", kept), attachments };
  };
  const carryOver = async () => {
    if (newDraft.record.value) {
      throw new Refusal(
        "draft_exists",
        "The form on the home screen holds another draft. Create or discard that one first.",
      );
    }
    const { state, attachments } = await current();
    await newDraft.edit("person", state, { attachments });
    await drafts.put(id, undefined);
    navigate(`${relay.url}/`);
  };
  const save = async () => {
    const { state } = await current();
    // Plain state is read as typed, so unknown fields come back only from an export.
    const file = unknownNames(state).length
      ? makeExport([{ version: 1, state }], new Map())
      : state;
    download("draft.json", JSON.stringify(file, null, 2));
  };
  return (
    <div class="card stack tight">
      <strong>Your draft of this handoff is still in this browser</strong>
      {record.base.state.attachments?.length > 0 && (
        <small>The handoff's attachments and any conversation are not part of it.</small>
      )}
      <div class="row">
        <Button action={carryOver}>Start a new handoff from it</Button>
        <Button action={save}>
          <Icon name="download" />Download it
        </Button>
      </div>
    </div>
  );
}
