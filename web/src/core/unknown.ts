/**
 * What a newer release wrote in a state: sections, fields and values that this one does not know.
 * This release shows them and carries them along. It never makes or removes one.
 */

import { NEWER } from "spec/constants/page.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { isKnown, sectionSchema } from "./state.ts";
import { excerpt, isObject, type Json, only, unique } from "./text.ts";

/** An unknown section is one value, whatever its shape. */
export const sectionNamed = (name: string): Section =>
  SECTIONS[name] ??
    {
      name,
      title: `${NEWER}: ${excerpt(name)}`,
      shape: "text",
      noun: name,
      primary: "",
      defaults: {},
    };

export const unknownSections = (state: Json) => only(state, (name) => !(name in SECTIONS));

/** The fields of an item or a record that have an unknown name or an unknown value. */
export const unknownPart = (section: Section, fields: Json) =>
  only(
    fields,
    (key, value) =>
      !isKnown(section, key) ||
      sectionSchema(section).properties[key].enum?.includes(value) === false,
  );

/** Where a state holds unknown data, as in `mood` or `tasks.due`. */
export function unknownNames(state: Json): string[] {
  const inside = Object.values(SECTIONS).filter(({ shape }) => shape !== "text").flatMap((
    section,
  ) =>
    // An export's state is not checked yet, so it can have any shape.
    [state[section.name]].flat().filter(isObject)
      .flatMap((fields) => Object.keys(unknownPart(section, fields)))
      .map((key) => `${section.name}.${key}`)
  );
  return unique([...Object.keys(unknownSections(state)), ...inside]);
}

export const listed = (names: string[]) => excerpt(names.join(", "), 200);

/** For a tool's result, where an unknown section could pass for one of the result's fields. */
export function notShown(state: Json): string {
  const names = listed(Object.keys(unknownSections(state)));
  return names && `Sections from a newer Onward are kept, but not shown here: ${names}.`;
}

/** The fields of an item or a record that have an unknown name. */
export const unknownFields = (section: Section, fields: Json = {}) =>
  only(fields, (key) => !isKnown(section, key));
