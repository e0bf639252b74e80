/** What the screens of a space share. */

import type { ComponentChildren } from "preact";
import { relay } from "../../client/relay.ts";
import type { Refusal } from "../../core/refusal.ts";
import { Button, Notice, When } from "../../ui/controls.tsx";
import { spoken } from "../../ui/labels.ts";
import { navigate } from "../../ui/router.ts";
import type { Member, Roster, Stamped } from "../core/events.ts";
import { isHosted, present } from "../core/members.ts";
import { linkTo } from "../pointers.ts";
import type { Space } from "../space.ts";

export const boardUrl = (id: string, task = "") => `${relay.url}/s/${id}${task && `/${task}`}`;

export function roleOf(member: Member): string {
  if (member.kind === "person") return "person";
  return `${member.owner}'s ${isHosted(member) ? "hosted " : ""}agent`;
}

export function Tag({ value }: { value: string }) {
  return <span class="tag" data-state={value}>{spoken(value)}</span>;
}

export function Badge({ badge }: { badge: string }) {
  return (
    <span class="tag" data-state={badge} title="This follows from who signed it.">
      {spoken(badge)}
    </span>
  );
}

export function Signature({ record: { by, badge, time } }: { record: Stamped }) {
  return (
    <div class="row meta">
      <span>
        <bdi class="author">{by}</bdi>, <When time={time} />
      </span>
      <Badge badge={badge} />
    </div>
  );
}

export function HostedNotice({ roster }: { roster: Roster }) {
  const names = present(roster).filter(isHosted).map(({ name }) => name);
  if (!names.length) return null;
  return (
    <Notice title={`Hosted: ${names.join(", ")}`}>
      <small>The relay sees all of this space during a hosted member's calls.</small>
    </Notice>
  );
}

interface LinkProps {
  space: Space;
  secret: string;
  title: string;
  version?: number;
  /** Its mark, for `useReturn`. */
  place?: string;
}

export function HandoffLink({ space, secret, title, version, place }: LinkProps) {
  const open = async () => {
    const back = { url: location.href, name: space.roster.name };
    navigate(await linkTo(secret), false, { version, back });
  };
  return <Button class="link more" data-place={place} action={open}>{title || "Untitled"}</Button>;
}

export function Failed(props: { title: string; refusal: Refusal; children?: ComponentChildren }) {
  return (
    <div class="stack narrow">
      <div class="stack tight" role="alert">
        <h1>{props.title}</h1>
        <p class="lead">{props.refusal.message}</p>
      </div>
      <div class="row">{props.children}</div>
    </div>
  );
}

export function Titled({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="stack tight" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}
