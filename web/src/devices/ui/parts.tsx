/** What the devices' screen and Home both say of this browser's place. */

import { useEffect, useRef } from "preact/hooks";
import type { ComponentChildren } from "preact";
import type { Own } from "../../client/mine.ts";
import { Button, Notice, Problem, When } from "../../ui/controls.tsx";
import { CreateToken } from "../../ui/create-token.tsx";
import { Typed, visible } from "../../ui/typed.tsx";
import { devices, names } from "../core/roster.ts";
import { sync, trouble } from "../exchange.ts";
import { news } from "../storage.ts";

const unseen = news.live();

export const inWords = (items: string[]) => new Intl.ListFormat("en").format(items);

export function otherNames({ roster, key: mine }: Own): string[] {
  const called = names(roster);
  return devices(roster).filter(({ key }) => key !== mine).map(({ key }) => called.get(key)!);
}

/** One of our own messages. A command in it is shown without its backticks, to be copied. */
export function Advice({ text }: { text: string }) {
  const runs = text.split(/`(onward [^`]*)`/);
  return <>{runs.map((run, at) => at % 2 ? <code key={at}>{visible(run)}</code> : visible(run))}</>;
}

/** How old this browser's view is, and why. */
export function Freshness({ own: { syncedAt } }: { own: Own }) {
  return (
    <>
      <div class="row spread">
        <small role="status">
          {syncedAt
            ? (
              <>
                Last synced <When time={syncedAt} />.
              </>
            )
            : "The last change here has not reached the relay yet."}
        </small>
        <Button action={sync}>Sync now</Button>
      </div>
      {trouble.value && <Problem refusal={trouble.value} />}
      {trouble.value?.reason === "unauthorized" && <CreateToken />}
    </>
  );
}

/** A device that the person did not add must not come in unseen. */
export function News() {
  const [lines] = unseen.value ?? [];
  if (!lines) return null;
  const dismiss = () =>
    news.update("", (all = []) => all.length > lines.length ? all.slice(lines.length) : undefined);
  return (
    <Notice title="Your devices have changed">
      {lines.map((line, at) => (
        <p key={at}>
          <Typed text={line} />
        </p>
      ))}
      <div class="row">
        <Button action={dismiss}>I have seen this</Button>
      </div>
    </Notice>
  );
}

export function Removed({ children }: { children: ComponentChildren }) {
  return (
    <Notice tone="warning" title="This browser was removed from your devices">
      <p>
        It gets nothing further from them and sends them nothing, and your recovery phrase does not
        cover it. It keeps the links that it had.
      </p>
      <div class="row">{children}</div>
    </Notice>
  );
}

/** A heading that takes the keyboard's focus when it appears, since its button may have gone. */
export function Arrived({ children }: { children: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  // After a dialog that closes meanwhile has given the focus back.
  useEffect(() => heading.current!.focus(), []);
  return <h2 ref={heading} tabIndex={-1}>{children}</h2>;
}

/** A first name for this browser, which the person can change. */
export function browserName(): string {
  const marks = { Firefox: /Firefox|FxiOS/, Edge: /Edg/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
  return Object.entries(marks).find(([, mark]) => mark.test(navigator.userAgent))?.[0] ?? "browser";
}
