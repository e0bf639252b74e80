/** Beside a handoff: its links, its exports, and what its owner can do. */

import { useState } from "preact/hooks";
import { relay } from "../client/relay.ts";
import type { Snapshot } from "../client/handoffs.ts";
import type { Workspace } from "../client/workspace.ts";
import { forget } from "../client/gate.ts";
import { warned } from "../client/warnings.ts";
import { LOCAL_ONLY, retain, revoke } from "../client/writes.ts";
import { accessOf, isLoopback, urlOf } from "../core/links.ts";
import { titleOf } from "../core/state.ts";
import {
  Button,
  Confirm,
  CopyButton,
  Dialog,
  download,
  fetched,
  Icon,
  Problem,
  tell,
  useLoaded,
} from "./controls.tsx";
import { Lazy, loadPrintout } from "./features.tsx";
import { Keeping } from "./keeping.tsx";
import { capped, daysOf, Retention } from "./retention.tsx";
import { navigate } from "./router.ts";
import { timeLeft } from "./time.ts";

export function Sharing({ workspace: { keys, latest } }: { workspace: Workspace }) {
  const [showing, setShowing] = useState(false);
  const [sending, setSending] = useState(false);
  const [coding, setCoding] = useState(false);
  const url = (access: "edit" | "view") => urlOf({ relay: relay.url, keys }, access);
  const canEdit = keys.allows("edit");
  return (
    <section class="stack tight">
      <h2>Pass it on</h2>
      {canEdit && <CopyButton class="primary" text={url("edit")}>Copy edit link</CopyButton>}
      <CopyButton text={url("view")}>Copy view-only link</CopyButton>
      <Button action={() => setShowing(true)}>
        <Icon name="qr" />Show QR code
      </Button>
      <Button action={() => setSending(true)}>Send to another device</Button>
      {sending && (
        <Lazy load={() => import("../channels/send-link.tsx")}>
          {(m) => <m.SendLink keys={keys} onClose={() => setSending(false)} />}
        </Lazy>
      )}
      <Button action={() => setCoding(true)}>Make a code</Button>
      {coding && (
        <Lazy load={() => import("../codes/making.tsx")}>
          {(m) => <m.FromHandoff latest={latest.value} onClose={() => setCoding(false)} />}
        </Lazy>
      )}
      <small>
        Whoever has a link can use it. {isLoopback(relay.url) && LOCAL_ONLY}
      </small>
      {showing && (
        <Dialog title="Scan to open" onClose={() => setShowing(false)}>
          <Scannable url={url} best={accessOf(keys)} />
        </Dialog>
      )}
    </section>
  );
}

function Scannable({ url, best }: { url(access: "edit" | "view"): string; best: "edit" | "view" }) {
  const [access, setAccess] = useState<"edit" | "view">("view");
  const { value: qr, refusal } = useLoaded(() => fetched(import("./qr.tsx")), []);
  return (
    <>
      {best === "edit" && (
        <div class="row">
          {(["view", "edit"] as const).map((each) => (
            <Button
              key={each}
              aria-pressed={each === access}
              action={() => setAccess(each)}
            >
              {each === "edit" ? "Edit link" : "View-only link"}
            </Button>
          ))}
        </div>
      )}
      <p>
        Whoever sees this code can {access === "edit" ? "read and change" : "read"} the handoff.
      </p>
      {refusal && <Problem refusal={refusal} />}
      {qr && <qr.QrCode text={url(access)} label={`QR code of the ${access} link`} />}
      <p class="copyable">{url(access)}</p>
    </>
  );
}

const nameOf = ({ keys }: Workspace) => `handoff-${keys.id.slice(0, 8)}`;

export function AsMarkdown({ workspace, shown }: { workspace: Workspace; shown: Snapshot }) {
  const { entry, state } = shown;
  const save = async () => {
    const { renderPrintout } = await fetched(loadPrintout());
    download(`${nameOf(workspace)}-v${entry.seq}.md`, renderPrintout(entry, state));
  };
  return (
    <Button action={save}>
      <Icon name="download" />Markdown
    </Button>
  );
}

export function Exports({ workspace, shown }: { workspace: Workspace; shown: Snapshot }) {
  const asJson = async () => {
    const exported = await workspace.guarded((reader) => reader.exported());
    download(`${nameOf(workspace)}.json`, JSON.stringify(exported, null, 2));
  };
  return (
    <section class="stack tight">
      <h2>Export</h2>
      <div class="row halves">
        <AsMarkdown workspace={workspace} shown={shown} />
        <Button action={asJson}>
          <Icon name="download" />JSON
        </Button>
      </div>
      <small>Not encrypted. JSON holds every version, attachment and conversation.</small>
    </section>
  );
}

export function Lifetime({ workspace }: { workspace: Workspace }) {
  const { ttl, expiresAt } = workspace.info.value;
  const { id } = workspace.keys;
  const [replacing, setReplacing] = useState(false);
  const change = async (days: number) => {
    const info = await retain(id, days).catch((error) => {
      // Only the reply may have been lost.
      workspace.catchUp();
      throw error;
    });
    workspace.info.value = info;
    const warning = capped(days, info.ttl);
    if (warning) warned.value = warning;
    else tell(timeLeft(info.expiresAt));
  };
  return (
    <section class="stack tight">
      <h2>Retention</h2>
      {workspace.owned && <Retention days={daysOf(ttl)} onChange={change} />}
      <small>
        {expiresAt !== null && "Counted from the last change. "}
        {!workspace.owned &&
          "Only the device that created it can change this, replace its link or revoke it."}
      </small>
      {workspace.owned && (
        <>
          <Button action={() => setReplacing(true)}>Replace a leaked link</Button>
          <Revoke
            id={id}
            title={titleOf(workspace.latest.value.state)}
            onDone={() => navigate(`${relay.url}/`)}
          />
          <Keeping />
        </>
      )}
      {replacing && (
        <Lazy load={() => import("./rotation.tsx")}>
          {({ Rotation }) => <Rotation workspace={workspace} onClose={() => setReplacing(false)} />}
        </Lazy>
      )}
    </section>
  );
}

interface RevokeProps {
  id: string;
  title: string;
  label?: string;
  onDone?(): void;
}

export function Revoke({ id, title, label, onDone }: RevokeProps) {
  const action = async () => {
    await revoke(id);
    await forget(id);
    onDone?.();
    tell("Revoked");
  };
  return (
    <Confirm
      class="risky"
      aria-label={label}
      question={`Revoke “${title}”?`}
      consequence="The relay deletes every version for good, and all its links stop working."
      verb="Revoke for good"
      action={action}
    >
      Revoke
    </Confirm>
  );
}
