import { UNNAMED } from "spec/constants/page.ts";
import type { Snapshot } from "../client/handoffs.ts";
import { own, signedByMine, type Signer } from "../client/mine.ts";
import { type Entry, fingerprint } from "../core/entry.ts";
import { useLoaded, When } from "./controls.tsx";
import { spokenOrigin } from "./labels.ts";
import { visible } from "./typed.tsx";

const described = ({ name, removed }: Signer) =>
  removed ? `${name}, a device that you have removed` : `you, on ${name}`;

/** Who wrote a version. The name is a claim, so the key's fingerprint goes with it. */
export function Byline({ entry }: { entry: Entry }) {
  const { value: print } = useLoaded(() => fingerprint(entry.authorKey), [entry.hash]);
  const device = own.value?.signers[print ?? ""];
  const isNamed = !device || !Object.values(UNNAMED).includes(entry.head.author);
  return (
    <span>
      {/* A tag, so that no name can pass for it. */}
      {device && (
        <>
          <bdi class="tag">{visible(described(device))}</bdi>
          {" "}
        </>
      )}
      {isNamed && (
        <>
          <bdi class="author">{entry.head.author}</bdi>
          {" "}
        </>
      )}
      <code title={`The author's key has the fingerprint ${print}`}>{print?.slice(0, 8)}</code>{" "}
      {spokenOrigin(entry.head.origin)}, <When time={entry.time} />
    </span>
  );
}

/** Whether my devices signed a version, and how binding its parts are. */
export function Standing({ shown, history }: { shown: Snapshot; history: Entry[] | null }) {
  const { entry, state } = shown;
  const { value: signed } = useLoaded(async () => {
    const versions = [entry, ...history?.slice(0, entry.seq - 1) ?? []];
    const [isMine, ...earlier] = await signedByMine(versions);
    const others = earlier.filter((each) => !each).length;
    const but = others ? `, but not ${others} of the earlier ones` : "";
    const [yes, no] = own.peek()
      ? ["One of your devices signed", "None of your devices signed"]
      : ["This browser signed", "This browser did not sign"];
    return {
      hash: entry.hash,
      text: isMine ? `${yes} this version${but}.` : `${no} this version.`,
    };
  }, [entry.hash, history, JSON.stringify(own.value?.signers)]);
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
