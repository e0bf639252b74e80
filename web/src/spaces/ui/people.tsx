/** A space's members and their keys, and the ways to add one. */

import { useState } from "preact/hooks";
import { relay } from "../../client/relay.ts";
import { fromHex } from "../../core/bytes.ts";
import { fingerprint } from "../../core/entry.ts";
import { isLoopback } from "../../core/links.ts";
import { Button, CopyButton, Dialog, Notice, useLoaded } from "../../ui/controls.tsx";
import { QrCode } from "../../ui/qr.tsx";
import { tidy } from "../core/members.ts";
import { addHostedAgent } from "../founding.ts";
import { invite } from "../membership.ts";
import type { Space } from "../space.ts";
import { Opener } from "./dialogs.tsx";
import { Field, Form } from "./form.tsx";
import { roleOf, Tag, Titled } from "./parts.tsx";
import { RemoveButton, RenewButton } from "./stuck.tsx";

export function Members({ space }: { space: Space }) {
  const { members, creator } = space.roster;
  const amCreator = space.me!.name === creator;
  return (
    <div class="column">
      <Titled title="Members">
        <ul class="items">
          {members.map((member) => (
            <li key={member.name}>
              <div class="body">
                <p>
                  <bdi class="author">{member.name}</bdi>{" "}
                  <small>{roleOf(member)}{member.name === creator && ", the creator"}</small>
                </p>
                {member.keys.map(({ key }) => (
                  <Fingerprint key={key} of={key} mine={key === space.key.key} />
                ))}
              </div>
              {!member.keys.length && <Tag value="removed" />}
              {member.keys.length > 0 && amCreator && member.name !== creator && (
                <RemoveButton space={space} name={member.name} brief />
              )}
            </li>
          ))}
        </ul>
        <small>
          A name is a claim; a key's fingerprint is the identity.
          {!amCreator && ` Only ${creator} can remove a member.`}
        </small>
        <div class="row">
          <Inviting space={space} device={false} />
          <Inviting space={space} device />
          <HostedAgent space={space} />
          {amCreator && <RenewButton space={space} />}
        </div>
      </Titled>
    </div>
  );
}

function Fingerprint({ of, mine }: { of: string; mine: boolean }) {
  const { value } = useLoaded(() => fingerprint(fromHex(of)), [of]);
  return (
    <small>
      <code>{value}</code>
      {mine && " this browser"}
    </small>
  );
}

function Inviting({ space, device }: { space: Space; device: boolean }) {
  const [invitation, setInvitation] = useState("");
  const { name } = space.me!;
  const label = device ? "Add a device of mine" : "Invite a person";
  return (
    <>
      <Button action={() => invite(space, device).then(setInvitation)}>{label}</Button>
      {invitation && (
        <Dialog title={label} onClose={() => setInvitation("")}>
          {device
            ? (
              <Notice tone="warning" title={`Whoever uses this acts as you, ${name}`}>
                <p>
                  They can approve requests, change your rules and sign in your name
                  {name === space.roster.creator && ", and remove members"}. Open it on a device of
                  your own, and send it to nobody.
                </p>
              </Notice>
            )
            : (
              <p>
                Whoever uses this becomes a member under a name of their own. Send it privately.
              </p>
            )}
          <QrCode text={invitation} label="QR code of the invitation" />
          <p class="copyable">{invitation}</p>
          <small>
            It works once, within a day, in a browser or with{" "}
            <code>onward space join</code>. Until then, whoever has it can read the space.
          </small>
          <CopyButton class="primary" text={invitation}>Copy the invitation</CopyButton>
        </Dialog>
      )}
    </>
  );
}

function HostedAgent({ space }: { space: Space }) {
  const [made, setMade] = useState<{ name: string; key: string } | null>(null);
  const label = "Add a hosted agent";
  const add = async (name: string, close: () => void) => {
    const key = await addHostedAgent(space, name);
    close();
    setMade({ name, key });
  };
  const url = `${relay.url}/mcp`;
  return (
    <>
      <Opener space={space} id="agent" label={label} title={label}>
        {(keptAs, close) => (
          <Form
            verb="Add"
            keptAs={keptAs}
            action={({ name }) => add(tidy(name), close)}
          >
            <p>
              It works for you, through this relay's connector. During its calls the relay sees all
              of this space, and the other members are told so.
            </p>
            <Field name="name" label="Its name" required line />
          </Form>
        )}
      </Opener>
      {made && (
        <Dialog title={`${made.name}'s Space Key`} onClose={() => setMade(null)}>
          <p>
            In the agent's connector settings, give <code>{url}</code>{" "}
            and this as the bearer token. Where no token can be set, give the connector URL, which
            holds it. Never paste either into a chat.
          </p>
          <p class="copyable">{made.key}</p>
          {isLoopback(relay.url) && (
            <Notice tone="warning" title="An agent on another machine cannot reach this relay" />
          )}
          <div class="row">
            <CopyButton class="primary" text={made.key}>Copy the key</CopyButton>
            <CopyButton text={`${url}/${made.key}`}>Copy the connector URL</CopyButton>
          </div>
          <small>To see it again, add the same name in this browser.</small>
        </Dialog>
      )}
    </>
  );
}
