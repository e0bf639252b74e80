/** Telling a person who looks elsewhere: a count in the tab's title, and notifications. */

import { effect } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { Shelf } from "../../client/storage.ts";
import { Refusal } from "../../core/refusal.ts";
import { Button, tell } from "../../ui/controls.tsx";
import { navigate } from "../../ui/router.ts";
import type { Space } from "../space.ts";
import { boardUrl } from "./parts.tsx";
import { causeOf } from "./words.ts";

const HIDDEN_MILLISECONDS = 30_000;

const choice = new Shelf<boolean>("space-notifications");
const chosen = choice.live();

const isOn = () => Boolean(chosen.value?.[0]) && globalThis.Notification?.permission === "granted";

export function useAlerts(space?: Space): void {
  useEffect(() => {
    if (!space) return;
    const title = document.title;
    let known: Set<string> | undefined;
    const stop = effect(() => {
      const waiting = space.waiting.value;
      document.title = `${
        waiting.length ? `(${waiting.length}) ` : ""
      }${space.roster.name} · Onward`;
      const keys = waiting.map(({ task, need }) => `${task.id} ${need} ${task.results.length}`);
      const fresh = waiting.filter((_, i) => known && !known.has(keys[i]));
      known = new Set(keys);
      if (fresh.length && isOn() && !document.hasFocus()) announce(space, fresh);
    });
    // A hidden tab holds no connection open, so it asks now and then.
    const asking = setInterval(
      () => document.hidden && space.sync().catch(() => {}),
      HIDDEN_MILLISECONDS,
    );
    return () => {
      stop();
      clearInterval(asking);
      document.title = title;
    };
  }, [space]);
}

/** With none of a task's text, since a notification shows on a locked screen. */
function announce(space: Space, [{ task, need }, ...others]: Space["waiting"]["value"]): void {
  const more = others.length ? `, and ${others.length} more` : "";
  const body = causeOf(space.roster, task, need, space.me!) + more;
  new Notification(space.roster.name, { body, tag: task.id }).onclick = () => {
    focus();
    navigate(boardUrl(space.seat.id, task.id));
  };
}

async function turnOn(): Promise<void> {
  const instead = "The tab's title still counts what waits.";
  if (await globalThis.Notification?.requestPermission() === "denied") {
    const advice = "Allow them in the browser's settings for this site.";
    throw new Refusal("not_allowed", `This browser blocks notifications. ${instead} ${advice}`);
  }
  if (globalThis.Notification?.permission === "default") return;
  try {
    new Notification("Onward", { body: "Notifications are on while a board is open." });
  } catch {
    // As on most phones, which show only those of a service worker.
    throw new Refusal("unsupported", `This browser lets no page show notifications. ${instead}`);
  }
  await choice.put("", true);
  tell("You are notified while this board is open");
}

export function NotifySwitch() {
  const on = isOn();
  return (
    <Button
      class="quiet"
      aria-pressed={on}
      action={on ? () => choice.put("", undefined) : turnOn}
    >
      Notify me
    </Button>
  );
}
