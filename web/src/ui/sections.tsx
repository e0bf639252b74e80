/** A handoff's state, to read: where it stopped and the constraints first. */

import { DERIVED } from "spec/constants/page.ts";
import { withoutConversation } from "../core/conversation-parts.ts";
import { agentsOf } from "../core/hops.ts";
import { unfenced } from "../core/replies.ts";
import { type Section, SECTIONS } from "../core/spec.ts";
import { asText, factsOf, isDerived, titleOf } from "../core/state.ts";
import { isEmpty, type Json } from "../core/text.ts";
import { Caption, type Fetch, Items } from "./items.tsx";
import { spoken } from "./labels.ts";
import { Document, Prose } from "./markdown.tsx";
import { Stop } from "./stop.tsx";
import { AsTyped, Typed } from "./typed.tsx";

export function Objective({ state }: { state: Json }) {
  const text: string = state.objective?.trim() || titleOf(state) || "Untitled";
  return (
    <>
      <h1 class={text.length > 100 ? "objective long" : "objective"} dir="auto">
        <Typed text={text} />
      </h1>
      {isDerived(state) && <small>{DERIVED}</small>}
    </>
  );
}

export function Sections(props: { state: Json; stoppedAt?: number; attachment: Fetch }) {
  const { stoppedAt, attachment } = props;
  const state = withoutConversation(props.state);
  const shown = Object.values(SECTIONS)
    .filter(({ name }) => name !== "objective" && name !== "stop" && !isEmpty(state[name]));
  const unknown = Object.keys(state).filter((name) => !(name in SECTIONS));
  return (
    <div class="sections">
      {!isEmpty(state.stop) && <Stop state={state} asOf={stoppedAt} />}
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
          <Content section={section} state={state} attachment={attachment} />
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

function Content(props: { section: Section; state: Json; attachment: Fetch }) {
  const { section, state, attachment } = props;
  const value = state[section.name];
  if (section.name === "markdown") return <Document text={unfenced(value)} source={value} />;
  if (section.name === "summary") return <Prose text={value} />;
  if (section.shape === "text") return <AsTyped text={value} />;
  if (section.shape === "record") {
    return (
      <dl class="facts">
        {factsOf(value).flatMap(([key, text]) => [
          <dt key={`name ${key}`}>{spoken(key)}</dt>,
          <dd key={key} class={section.name === "workspace" ? "literal" : undefined}>
            <Typed text={asText(text)} />
          </dd>,
        ])}
      </dl>
    );
  }
  return <Items section={section} items={value} agents={agentsOf(state)} attachment={attachment} />;
}
