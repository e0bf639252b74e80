import { effect } from "@preact/signals";
import { options, render } from "preact";
import { offer } from "./agent/host.ts";
import { TOOLS } from "./agent/tools.ts";
import { drafts } from "./client/draft.ts";
import { held } from "./client/gate.ts";
import { own } from "./client/mine.ts";
import { App } from "./ui/app.tsx";
import { guardDoubleClicks } from "./ui/double-click.ts";
import { loadForOffline } from "./ui/features.tsx";
import { followAddress } from "./ui/opening.ts";

// An agent's edit must be in the text box before the next keystroke reads that box.
options.debounceRendering = queueMicrotask.bind(globalThis);

guardDoubleClicks();
followAddress();
document.getElementById("instructions")!.remove();
render(<App />, document.body);

for (const use of ["pointermove", "pointerdown", "keydown", "focusin", "wheel"]) {
  addEventListener(use, loadForOffline, { once: true, passive: true });
}

effect(() => {
  // If this cannot be loaded, the list is dated by its last exchange.
  if (own.value) import("./devices/background.ts").catch(() => {});
});

let lifetime = new AbortController();
offer(TOOLS, lifetime.signal);
addEventListener("pagehide", () => lifetime.abort());
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) offer(TOOLS, (lifetime = new AbortController()).signal);
});

addEventListener("beforeunload", (event) => {
  if (drafts.atRisk || held.atRisk) event.preventDefault();
});
