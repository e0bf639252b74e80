/** The home screen: the one box, what this browser knows, and a form for a new handoff. */

import "../ui/loaded.ts";
import { useState } from "preact/hooks";
import { changeSettings, readSettings, settings } from "../client/device.ts";
import { newDraft } from "../client/draft.ts";
import { isOwned } from "../client/keyring.ts";
import { own } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { warned } from "../client/warnings.ts";
import { LiveCodes } from "../codes/live.tsx";
import { refused } from "../core/refusal.ts";
import { AgentPanel } from "../ui/agent-panel.tsx";
import { Button, CopyButton, Problem } from "../ui/controls.tsx";
import { CreateToken } from "../ui/create-token.tsx";
import { AgentActivity, commit, Discard, Questions } from "../ui/draft-panel.tsx";
import { Editor } from "../ui/editor.tsx";
import { FEATURES, Lazy } from "../ui/features.tsx";
import { Keeping, mySeats } from "../ui/keeping.tsx";
import { opening, unsupported } from "../ui/opening.ts";
import { capped, Retention } from "../ui/retention.tsx";
import { follow } from "../ui/router.ts";
import { Box } from "./box.tsx";
import { Handoffs, newestFirst } from "./handoffs.tsx";
import { Imported } from "./importer.tsx";
import { Spaces } from "./spaces.tsx";

const loadDevices = () => import("../devices/ui/on-home.tsx");

export function HomeScreen() {
  const refusal = unsupported();
  const hasOwnKeys = mySeats.value.length > 0 ||
    newestFirst.value.some((each) => isOwned(each) && !each.gone);
  const request = `Hand off this work with Onward at ${relay.url} and give me the link.`;
  return (
    <div class="home">
      <div class="stack intro">
        <h1>Hand your agent's work to the next one.</h1>
        <p class="lead">
          One link carries the objective, constraints, decisions and tasks to any agent, on any
          device. It is encrypted in this page, and the relay never gets the key. No account.
        </p>
        {refusal && <Problem refusal={refusal} />}
        <Box />
        {hasOwnKeys && <Keeping />}
        <Handoffs />
        {own.value && <Lazy load={loadDevices}>{({ OnHome }) => <OnHome own={own.value!} />}</Lazy>}
        {mySeats.value.length > 0 && <Spaces />}
        <LiveCodes />
        <div class="card stack tight">
          <h2>Say to your agent</h2>
          <p class="saying">“{request}”</p>
          <p class="muted">Then, to the next one: “Continue from this link.”</p>
          <div class="row">
            <CopyButton text={request}>Copy</CopyButton>
          </div>
        </div>
        {!mySeats.value.length && <Spaces />}
        <OtherWays />
      </div>
      <NewHandoff />
      <div class="card agent-card">
        <AgentPanel />
      </div>
    </div>
  );
}

function OtherWays() {
  const links = FEATURES.flatMap(({ link }) => link ?? []);
  if (!links.length) return null;
  return (
    <nav class="ways" aria-label="Other ways to pass work on">
      {links.map(({ path, title, about }) => (
        <a key={path} href={relay.url + path} onClick={follow}>
          <strong>{title}</strong>
          <small>{about}</small>
        </a>
      ))}
    </nav>
  );
}

function NewHandoff() {
  const [needsToken, setNeedsToken] = useState(false);
  const create = async () => {
    const asked = (await readSettings()).retentionDays;
    await commit(newDraft).catch((error) => {
      if (refused(error, "unauthorized")) setNeedsToken(true);
      throw error;
    });
    const info = opening.value?.workspace?.info.value;
    if (info) warned.value = `${warned.value} ${capped(asked, info.ttl)}`.trim();
  };
  const { retentionDays, createToken } = settings.value;
  return (
    <section class="card stack form" aria-label="New handoff">
      <Imported />
      <Questions draft={newDraft} />
      <Editor draft={newDraft} />
      <div class={`commit stack tight ${newDraft.record.value ? "" : "idle"}`}>
        <AgentActivity draft={newDraft} />
        {(needsToken || createToken) && <CreateToken />}
        <div class="row">
          <Retention
            days={retentionDays}
            onChange={(days) => changeSettings({ retentionDays: days })}
          />
          <span class="push" />
          {newDraft.record.value && <Discard draft={newDraft} />}
          <Button class="primary" action={create}>Create handoff</Button>
        </div>
      </div>
    </section>
  );
}
