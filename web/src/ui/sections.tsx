/** A handoff's state, to read: the objective and the constraints first. */

import { DERIVED } from "spec/constants/page.ts";
import { unfenced } from "../core/replies.ts";
import { factsOf, isDerived } from "../core/render.ts";
import { type Section, SECTIONS } from "../core/spec.ts";
import { asText, titleOf } from "../core/state.ts";
import { isEmpty, type Json } from "../core/text.ts";
import { Caption, type Fetch, Items } from "./items.tsx";
import { spoken } from "./labels.ts";
import { Document, Inline, Prose } from "./markdown.tsx";

export function Objective({ state }: { state: Json }) {
  const text: string = state.objective?.trim() || titleOf(state) || "Untitled";
  return (
    <>
      <h1 class={text.length > 100 ? "objective long" : "objective"} dir="auto">
        <Inline text={text} />
      </h1>
      {isDerived(state) && <small>{DERIVED}</small>}
    </>
  );
}

export function Sections({ state, attachment }: { state: Json; attachment: Fetch }) {
  const shown = Object.values(SECTIONS)
    .filter(({ name }) => name !== "objective" && !isEmpty(state[name]));
  const unknown = Object.keys(state).filter((name) => !(name in SECTIONS));
  return (
    <div class="sections">
      {shown.map((section) => (
        <section key={section.name} class={section.name} aria-label={section.title}>
          <h2>
            {section.title}
            {section.shape === "list" && (
              <Caption
                name={section.name}
                items={state[section.name]}
              />
            )}
          </h2>
          <Content section={section} value={state[section.name]} attachment={attachment} />
        </section>
      ))}
      {unknown.length > 0 && (
        <p class="muted">
          This version also has fields that this page does not know:{" "}
          {unknown.join(", ")}. They are kept in later versions and in exports.
        </p>
      )}
    </div>
  );
}

// deno-lint-ignore no-explicit-any
function Content(props: { section: Section; value: any; attachment: Fetch }) {
  const { section, value, attachment } = props;
  if (section.name === "markdown") return <Document text={unfenced(value)} />;
  if (section.shape === "text") return <Prose text={value} />;
  if (section.shape === "record") {
    return (
      <dl class="facts">
        {factsOf(value).flatMap(([key, text]) => [
          <dt key={`name ${key}`}>{spoken(key)}</dt>,
          <dd key={key} class={section.name === "workspace" ? "literal" : undefined}>
            {asText(text)}
          </dd>,
        ])}
      </dl>
    );
  }
  return <Items section={section} items={value} attachment={attachment} />;
}
