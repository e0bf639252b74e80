/** Once it is loaded, this keeps the browser in step with my other devices, on any screen. */

import "../ui/loaded.ts";
import { keyring } from "../client/keyring.ts";
import { ends } from "../client/mine.ts";
import { seats } from "../spaces/storage.ts";
import { sync } from "./exchange.ts";

const EVERY = 60_000;
// Changes come in runs, such as a revocation's end and the forgetting of its key.
const AFTER_A_CHANGE = 300;

let timer: ReturnType<typeof setTimeout> | undefined;
let isRunning = false;
let isStale = false;

/** However often it is asked during an exchange, one more follows. */
async function run(): Promise<void> {
  isStale = true;
  if (isRunning) return;
  isRunning = true;
  while (isStale) {
    isStale = false;
    await sync();
  }
  isRunning = false;
}

const syncIfShown = () => void (document.hidden || run());

for (const shelf of [keyring, seats, ends]) {
  shelf.watch((_, elsewhere) => {
    // The tab that made a change sends it.
    if (elsewhere) return;
    clearTimeout(timer);
    timer = setTimeout(run, AFTER_A_CHANGE);
  });
}
document.addEventListener("visibilitychange", syncIfShown);
addEventListener("focus", syncIfShown);
addEventListener("online", syncIfShown);
setInterval(syncIfShown, EVERY);
run();
