/** Where a person is on a board, so that coming back or reloading puts them there again. */

import { useLayoutEffect } from "preact/hooks";
import { keptInTab } from "../../client/tab-storage.ts";
import { address } from "../../ui/router.ts";
import type { Space } from "../space.ts";
import { keep, recall } from "./kept.ts";

/** `useState`, but kept for as long as the tab is open. It never goes into an address. */
export function usePlace<T>(space: Space, name: string, initial: T): [T, (value: T) => void] {
  const kept = keptInTab(`${space.seat.id} place ${name}`, initial);
  return [kept.value, (next) => void (kept.value = next)];
}

/** If what had the focus is gone, a task's heading takes it. */
export function focusHeading(): void {
  if (document.activeElement !== document.body) return;
  document.querySelector<HTMLElement>("h1[tabindex]")?.focus();
}

/** Gives the focus back to the link that led away, marked `data-place`, at the height that it had. */
export function useReturn(space: Space): void {
  useLayoutEffect(() => {
    const key = `${space.seat.id} place left`;
    const left = recall<{ mark: string; top: number; scroll: number }>(key);
    const link = left && document.querySelector<HTMLElement>(`[data-place="${left.mark}"]`);
    const restore = () => {
      if (link?.isConnected) scrollBy(0, link.getBoundingClientRect().top - left!.top);
      else if (left) scrollTo(0, left.scroll);
    };
    restore();
    link?.focus({ preventScroll: true });
    keep(key, undefined);
    // After Back, the browser also scrolls, to a place that a changed list no longer has.
    const frame = requestAnimationFrame(restore);

    const here = address.peek();
    const note = ({ target }: Event) => {
      const marked = target instanceof Element && target.closest<HTMLElement>("[data-place]");
      const place = marked &&
        { mark: marked.dataset.place, top: marked.getBoundingClientRect().top };
      if (address.peek() === here) keep(key, { ...place, scroll: scrollY });
    };
    const gone = new AbortController();
    for (const type of ["click", "pagehide"]) {
      addEventListener(type, note, { capture: true, signal: gone.signal });
    }
    return () => {
      gone.abort();
      cancelAnimationFrame(frame);
    };
  }, []);
}
