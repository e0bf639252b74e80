/** This browser's codes that have not expired, each of which can still be revoked. */

import { useEffect } from "preact/hooks";
import { refused } from "../core/refusal.ts";
import { Confirm, CopyButton, fetched, tell } from "../ui/controls.tsx";
import { now, timeLeft } from "../ui/time.ts";
import { forgetCodes, type MadeCode, madeCodes } from "./records.ts";

const all = madeCodes.live();

export const spelled = (code: string) => `${code.slice(0, 4)}-${code.slice(4)}`;

export async function revokeMade({ revokeKey }: MadeCode): Promise<void> {
  const { revoke } = await fetched(import("./client.ts"));
  try {
    await revoke(revokeKey);
    tell("Revoked");
  } catch (error) {
    if (!refused(error, "not_found_or_expired")) throw error;
    tell("It was gone already: read, revoked or expired");
  }
}

export function LiveCodes({ bare }: { bare?: boolean }) {
  useEffect(() => void forgetCodes(({ expiresAt }) => expiresAt < Date.now()), []);
  const live = (all.value ?? []).filter(({ expiresAt }) => expiresAt > now())
    .sort((a, b) => b.expiresAt - a.expiresAt);
  if (!live.length) return null;
  return (
    <section class={bare ? "stack tight" : "card stack tight"} aria-label="Your codes">
      <h2>Your codes</h2>
      <ul class="items listing">{live.map((made) => <Listed key={made.code} made={made} />)}</ul>
    </section>
  );
}

function Listed({ made }: { made: MadeCode }) {
  const code = spelled(made.code);
  return (
    <li>
      <div class="body">
        <p>
          <code translate={false}>{code}</code> <bdi>{made.label}</bdi>
        </p>
        {/* The relay tells nobody whether a code has been read. */}
        <small>{timeLeft(made.expiresAt)}{made.once && ", unless it has been read"}</small>
      </div>
      <CopyButton class="bare" aria-label={`Copy the link of ${code}`} text={made.url} />
      <Confirm
        class="risky"
        aria-label={`Revoke ${code}`}
        question={`Revoke the code ${code}?`}
        consequence="The relay deletes its text. Whoever has read it keeps what they took."
        verb="Revoke for good"
        action={() => revokeMade(made)}
      >
        Revoke
      </Confirm>
    </li>
  );
}
