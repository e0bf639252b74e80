/** A space's members, their keys and their rules. */

import { useState } from "preact/hooks";
import { fromHex } from "../../core/bytes.ts";
import { fingerprint } from "../../core/entry.ts";
import { Button, CopyButton, Dialog, Icon, useLoaded } from "../../ui/controls.tsx";
import { QrCode } from "../../ui/qr.tsx";
import type { Member, Rule } from "../core/events.ts";
import { present } from "../core/members.ts";
import { invite } from "../membership.ts";
import { newEvent, type Space } from "../space.ts";
import { Field, lines, StepButton, type Values } from "./form.tsx";
import { roleOf, Tag, Titled } from "./parts.tsx";
import { RemoveButton } from "./stuck.tsx";

export function Members({ space }: { space: Space }) {
  const { members, creator } = space.roster;
  const [invitation, setInvitation] = useState("");
  return (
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
            {member.keys.length > 0 && space.me!.name === creator && member.name !== creator && (
              <RemoveButton space={space} name={member.name} brief />
            )}
          </li>
        ))}
      </ul>
      <small>A name is a claim; a key's fingerprint is the identity.</small>
      <div class="row">
        <Button action={() => invite(space, false).then(setInvitation)}>Invite a person</Button>
        <Button action={() => invite(space, true).then(setInvitation)}>Add a device of mine</Button>
      </div>
      {invitation && (
        <Dialog title="An invitation" onClose={() => setInvitation("")}>
          <p>
            It works once, within a day, in a browser or with{" "}
            <code>onward space join</code>. Until then, whoever has it can read the space.
          </p>
          <QrCode text={invitation} label="QR code of the invitation" />
          <p class="copyable">{invitation}</p>
          <CopyButton class="primary" text={invitation}>Copy the invitation</CopyButton>
        </Dialog>
      )}
    </Titled>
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

function inWords({ from, agent, deliverable, files }: Rule): string {
  return [
    `From ${from || "anyone"}`,
    agent && `to ${agent}`,
    deliverable && `for the deliverable “${deliverable}”`,
    files.length && `naming ${files.join(", ")}`,
  ].filter(Boolean).join(", ");
}

export function Rules({ space }: { space: Space }) {
  const [me, everyone] = [space.me!, present(space.roster)];
  const owners = everyone.filter(({ rules }) => rules.length);
  const names = (members: Member[]) => members.map(({ name }): [string, string] => [name, name]);
  const add = ({ files, ...rule }: Values) =>
    newEvent("rules", { rules: [...space.me!.rules, { ...rule, files: lines(files) }] });
  const remove = (index: number) =>
    space.write(newEvent("rules", { rules: me.rules.toSpliced(index, 1) }));
  return (
    <Titled title="Rules">
      <small>
        An owner's first rule that fits decides. With none, another owner's request waits for
        approval.
      </small>
      {owners.map(({ name, rules }) => (
        <div key={name}>
          <strong>{name === me.name ? "Your" : `${name}'s`} rules</strong>
          <ol class="items listing">
            {rules.map((rule, i) => (
              <li key={i}>
                <Tag value={rule.effect} />
                <div class="body">{inWords(rule)}</div>
                {name === me.name && (
                  <Button
                    class="bare"
                    aria-label={`Remove rule ${i + 1}`}
                    action={() => remove(i)}
                  >
                    <Icon name="close" />
                  </Button>
                )}
              </li>
            ))}
          </ol>
        </div>
      ))}
      <div class="row">
        <StepButton space={space} verb="Add a rule" title="A rule for your agents" event={add}>
          <Field
            name="effect"
            label="Effect"
            options={[["allow", "Allow"], ["ask", "Ask me"], ["deny", "Deny"]]}
          />
          <Field name="from" label="From" options={[["", "Anyone"], ...names(everyone)]} />
          <Field
            name="agent"
            label="To"
            options={[
              ["", "Any agent of mine"],
              ...names(everyone.filter(({ kind, owner }) => kind === "agent" && owner === me.name)),
            ]}
          />
          <Field name="deliverable" label="Deliverable" hint="Any" line />
          <Field name="files" label="Files" hint="Any. One pattern a line, such as docs/*" />
        </StepButton>
      </div>
    </Titled>
  );
}
