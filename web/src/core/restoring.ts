/** An earlier version's state as the next version. */

import { SECTIONS } from "./spec.ts";
import { isEmpty, type Json } from "./text.ts";
import { unknownFields, unknownSections } from "./unknown.ts";

/** `old`, with the unknown sections and fields that came later. Only a newer release removes one. */
export function restored(old: Json, latest: Json): Json {
  const state = { ...unknownSections(latest), ...old };
  for (const section of Object.values(SECTIONS)) {
    const { name, shape } = section;
    const joined = (own: Json, later?: Json) => ({ ...unknownFields(section, later), ...own });
    const laterOf = (item: Json) => latest[name]?.find(({ id }: Json) => id === item.id);
    if (shape === "text") continue;
    const value = shape === "record"
      ? joined(old[name], latest[name])
      : old[name]?.map((item: Json) => joined(item, laterOf(item)));
    if (!isEmpty(value)) state[name] = value;
  }
  return state;
}
