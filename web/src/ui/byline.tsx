import { signedHere } from "../client/device.ts";
import type { Snapshot } from "../client/handoffs.ts";
import { type Entry, fingerprint } from "../core/entry.ts";
import { useLoaded, When } from "./controls.tsx";
import { spokenOrigin } from "./labels.ts";

/** Who wrote a version. The name is a claim, so the key's fingerprint goes with it. */
export function Byline({ entry }: { entry: Entry }) {
  const { value: print } = useLoaded(() => fingerprint(entry.authorKey), [entry.hash]);
  return (
    <span>
      <bdi class="author">{entry.head.author}</bdi>{" "}
      <code title={`The author's key has the fingerprint ${print}`}>{print?.slice(0, 8)}</code>{" "}
      {spokenOrigin(entry.head.origin)}, <When time={entry.time} />
    </span>
  );
}

/** Whether this browser signed a version, and how binding its parts are. */
export function Standing({ shown, history }: { shown: Snapshot; history: Entry[] | null }) {
  const { entry, state } = shown;
  const { value: signed } = useLoaded(async () => {
    const [own, ...earlier] = await signedHere([entry, ...history?.slice(0, entry.seq - 1) ?? []]);
    const others = earlier.filter((each) => !each).length;
    const but = others ? `, but not ${others} of the earlier ones` : "";
    const text = own ? `signed this version${but}` : "did not sign this version";
    return { hash: entry.hash, text: `This browser ${text}.` };
  }, [entry.hash, history]);
  const binding = [state.constraints?.length && "constraints", state.requests?.length && "requests"]
    .filter(Boolean).join(" and ");
  return (
    <small>
      {binding && `The ${binding} are the conditions of this work: keep them unless you decide ` +
          "otherwise. All else is information. "}
      {signed?.hash === entry.hash && signed.text}
    </small>
  );
}
