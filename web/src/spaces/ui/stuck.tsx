/** A space in which nothing can be written, and what its creator can do about that. */

import { Confirm, Notice } from "../../ui/controls.tsx";
import { remove, renew } from "../moving.ts";
import type { Space } from "../space.ts";

const SHOWN: Record<string, string> = {
  behind: "You see the space as it was before that, so it may be out of date.",
  removal_undone: "You see the space as the relay has it now.",
};

export function Stuck({ space }: { space: Space }) {
  const { stuck, behind, roster: { creator } } = space;
  if (!stuck) return null;
  const members = (stuck.details.members ?? []) as string[];
  const undone = stuck.reason === "removal_undone";
  return (
    <Notice tone="warning" title="Nothing can be changed in this space for now">
      <p>{stuck.message}</p>
      <p>{SHOWN[behind ? "behind" : stuck.reason] ?? "You see everything else."}</p>
      {!behind && space.me!.name === creator && (
        <div class="row">
          {!(undone && members.length) && <RenewButton space={space} />}
          {members.filter((name) => name !== creator).slice(0, 10).map((name) => (
            <RemoveButton key={name} space={space} name={name} />
          ))}
        </div>
      )}
    </Notice>
  );
}

export function RemoveButton({ space, name, brief }: { space: Space; name: string; brief?: true }) {
  return (
    <Confirm
      question={`Remove ${name}?`}
      consequence="They and their agents read and write nothing further here. They keep what they could already read. Their requests end, tasks that were asked of them go back to the askers, and open invitations end."
      verb="Remove"
      aria-label={`Remove ${name}`}
      action={() => remove(space, name)}
    >
      {brief ? "Remove" : `Remove ${name}`}
    </Confirm>
  );
}

export function RenewButton({ space }: { space: Space }) {
  return (
    <Confirm
      question="Renew the space?"
      consequence="Everyone goes on with the same tasks and handoffs in a new log, which gets past one that is full. Whatever could not be read counts for nothing, and open invitations end."
      verb="Renew"
      action={() => renew(space)}
    >
      Renew the space
    </Confirm>
  );
}
