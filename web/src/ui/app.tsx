/** The frame around every screen. */

import { held } from "../client/gate.ts";
import { relay } from "../client/relay.ts";
import { storageBlocked } from "../client/storage.ts";
import { Icon, Notice, Problem, Toasts } from "./controls.tsx";
import { FEATURES, Lazy, loadApprovals, loadHandoff, loadHome } from "./features.tsx";
import { Keeping, mySeats } from "./keeping.tsx";
import { unsupported } from "./opening.ts";
import { address, follow } from "./router.ts";

const waiting = held.live();

function screen() {
  if (address.value.startsWith("/h/")) {
    return <Lazy key="handoff" load={loadHandoff}>{({ HandoffScreen }) => <HandoffScreen />}</Lazy>;
  }
  const feature = FEATURES.find(({ pattern }) => pattern.test(address.value));
  if (!feature) return null;
  const refusal = !feature.keyless && unsupported();
  if (refusal) return <Problem refusal={refusal} />;
  return <Lazy key={feature} load={feature.load}>{({ Screen }) => <Screen />}</Lazy>;
}

export function App() {
  const shown = screen();
  const home = { href: `${relay.url}/`, onClick: follow };
  return (
    <>
      <nav class="bar row spread" aria-label="Onward">
        <a class="brand row" {...home}>
          <Icon name="logo" />Onward
        </a>
        {shown && (
          <a class="button quiet" {...home}>
            <Icon name="plus" />New handoff
          </a>
        )}
      </nav>
      <main class="stack">
        {storageBlocked.value && (
          <Notice tone="warning" title="This browser's storage is blocked or full">
            <p>
              Drafts, keys and settings last only while this tab is open. Commit your draft and copy
              its link before you close it, or allow site data for this page.
            </p>
          </Notice>
        )}
        {/* On every screen, so that no write waits unseen. */}
        <div class="stack approvals" aria-live="polite">
          {!!waiting.value?.length && (
            <Lazy load={loadApprovals}>
              {({ Approvals }) => <Approvals waiting={waiting.value!} />}
            </Lazy>
          )}
        </div>
        {shown ?? <Lazy key="home" load={loadHome}>{({ HomeScreen }) => <HomeScreen />}</Lazy>}
        {address.value.startsWith("/s/") && mySeats.value.length > 0 && <Keeping />}
      </main>
      <footer>
        The relay stores only ciphertext, but it serves this page's code: use one that you trust.
      </footer>
      <Toasts />
    </>
  );
}
