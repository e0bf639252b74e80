/** The draft as a form. Its fields come from the schema, so it has every one that an agent has. */

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_PART_PLAIN, NEWER } from "spec/constants/page.ts";
import type { Draft } from "../client/draft.ts";
import { unfenced } from "../core/replies.ts";
import { sha256Hex } from "../core/bytes.ts";
import { conversationOf, partNumber } from "../core/conversation-parts.ts";
import { placeOf, tidyItem } from "../core/operations.ts";
import { Refusal } from "../core/refusal.ts";
import { type Section, SECTIONS, STATE_SCHEMA } from "../core/spec.ts";
import { asText, newId, sectionSchema, withoutBlanks, withSection } from "../core/state.ts";
import { isEmpty, type Json } from "../core/text.ts";
import { attempt, FileButton, Icon } from "./controls.tsx";
import { faultsOf } from "./faults.ts";
import { Lazy, loadMarkdown } from "./features.tsx";
import { BASES, spoken } from "./labels.ts";
import { TextBox } from "./text-box.tsx";

const CAPTURED = [
  "stop",
  "hops",
  "requests",
  "files",
  "commands",
  "workspace",
  "capture",
  "attachments",
];

// The sections that are rendered as Markdown.
const RENDERED = ["summary", "markdown"];

interface Props {
  draft: Draft;
  section: Section;
}

/** Always from the draft as it is now, which an agent may have changed since the last render. */
// deno-lint-ignore no-explicit-any
function change({ draft, section: { name } }: Props, update: (old: any) => unknown, more = {}) {
  const state = draft.state.peek();
  return draft.edit("person", withSection(state, name, update(state[name])), more);
}

export function Editor({ draft }: { draft: Draft }) {
  const all = Object.values(SECTIONS);
  const field = (section: Section) => {
    const Field = { text: TextField, list: ListField, record: RecordField }[section.shape];
    return <Field key={section.name} draft={draft} section={section} />;
  };
  const anyCaptured = CAPTURED.some((name) => !isEmpty(draft.state.value[name]));
  const [opened, setOpened] = useState<boolean>();
  return (
    <div class="editor">
      {all.filter(({ name }) => !CAPTURED.includes(name)).map(field)}
      <details open={opened ?? anyCaptured} onToggle={(e) => setOpened(e.currentTarget.open)}>
        <summary>Requests, files, commands, workspace and attachments</summary>
        <div class="editor">{all.filter(({ name }) => CAPTURED.includes(name)).map(field)}</div>
      </details>
    </div>
  );
}

function AgentMark({ draft, place }: { draft: Draft; place: string }) {
  if (!draft.record.value?.edited.agent.includes(place)) return null;
  return <span class="tag agent">Edited by the agent</span>;
}

function TextField(props: Props) {
  const { draft, section: { name, title } } = props;
  const id = useId();
  const [previewing, setPreviewing] = useState(false);
  const text = draft.state.value[name] ?? "";
  return (
    <div class={`field ${name}`}>
      <div class="row">
        <label for={id}>{title}</label>
        <AgentMark draft={draft} place={placeOf(name)} />
        {RENDERED.includes(name) && (
          <button
            type="button"
            class="quiet push"
            aria-label={`Preview the ${title.toLowerCase()}`}
            aria-pressed={previewing}
            onClick={() => setPreviewing(!previewing)}
          >
            <Icon name="eye" />Preview
          </button>
        )}
      </div>
      <TextBox
        id={id}
        value={text}
        fault={faultsOf(draft).get(placeOf(name))}
        placeholder={STATE_SCHEMA.properties[name].description}
        onEdit={(typed) => change(props, () => typed)}
      />
      {previewing && (
        <div class="card">
          <Lazy load={loadMarkdown}>
            {({ Document, Prose }) =>
              name === "markdown"
                ? <Document text={unfenced(text)} source={null} />
                : <Prose text={text} source={null} />}
          </Lazy>
        </div>
      )}
    </div>
  );
}

function Group({ title, action, children }: Record<string, ComponentChildren>) {
  const id = useId();
  return (
    <div class="field" role="group" aria-labelledby={id}>
      <div class="row spread">
        <span class="label" id={id}>{title}</span>
        {action}
      </div>
      {children}
    </div>
  );
}

function RecordField(props: Props) {
  const { draft, section } = props;
  const keys = Object.keys(sectionSchema(section).properties);
  const set = (key: string, text: string) =>
    change(props, (old) => withoutBlanks(section, { ...old, [key]: text }));
  return (
    <Group title={section.title}>
      <div class="record">
        {keys.map((key) => (
          <label key={key}>
            <small>{spoken(key)}</small>
            <AgentMark draft={draft} place={placeOf(section.name, key)} />
            <TextBox
              value={asText(draft.state.value[section.name]?.[key] ?? "")}
              fault={faultsOf(draft).get(placeOf(section.name, key))}
              onEdit={(typed) => set(key, typed)}
            />
          </label>
        ))}
      </div>
    </Group>
  );
}

function ListField(props: Props) {
  const { draft, section } = props;
  const items: Json[] = draft.state.value[section.name] ?? [];
  const parts = section.name === "attachments" ? conversationOf(draft.state.value) : [];
  const noun = section.name === "ruledOut"
    ? "ruled-out option"
    : spoken(section.noun).toLowerCase();
  const tooMany = faultsOf(draft).get(placeOf(section.name));
  const [added, setAdded] = useState("");
  const button = useRef<HTMLButtonElement>(null);
  const add = (fields: Json, more = {}) => {
    const id = newId(section, items);
    setAdded(id);
    return change(props, (old = []) => [...old, { id, ...section.defaults, ...fields }], more);
  };
  const attach = async (file: File) => {
    if (file.size > MAX_PART_PLAIN) {
      throw new Refusal("too_large", "An attachment holds at most 16 MiB. Choose a smaller file.");
    }
    const data = new Uint8Array(await file.arrayBuffer());
    const fields = { name: file.name, mediaType: file.type, size: file.size };
    const item = tidyItem(section, { ...fields, sha256: await sha256Hex(data) });
    await add(item, { attachments: [...draft.record.value?.attachments ?? [], data] });
  };
  const remove = (goes: (item: Json) => unknown) => {
    change(props, (old: Json[]) => old.filter((item) => !goes(item)));
    button.current?.focus();
  };
  const action = section.name === "attachments"
    ? <FileButton onFile={(file) => attempt(() => attach(file))}>Attach a file</FileButton>
    : (
      <button
        ref={button}
        type="button"
        class="quiet"
        aria-label={`Add ${noun}`}
        onClick={() => add({ [section.primary]: "", basis: "user" })}
      >
        <Icon name="plus" />Add
      </button>
    );
  return (
    <Group title={section.title} action={action}>
      {tooMany && <small class="fault">{tooMany}</small>}
      {parts.length > 0 && (
        <div class="row spread">
          The conversation
          <button
            type="button"
            class="bare"
            aria-label="Remove the conversation"
            onClick={() => remove(partNumber)}
          >
            <Icon name="close" />
          </button>
        </div>
      )}
      {items.filter((item) => !parts.includes(item)).map((item, i) => (
        <ItemRow
          key={item.id}
          {...props}
          item={item}
          label={`${spoken(noun)} ${i + 1}`}
          fresh={item.id === added}
          onRemove={() => remove(({ id }) => id === item.id)}
        />
      ))}
    </Group>
  );
}

interface RowProps extends Props {
  item: Json;
  label: string;
  fresh: boolean;
  onRemove(): void;
}

function ItemRow(props: RowProps) {
  const { draft, section, item, label, fresh, onRemove } = props;
  const { primary } = section;
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void (fresh && row.current!.querySelector("textarea")!.focus()), []);
  const set = (key: string, value: string) => {
    const changed = (old: Json) => {
      const next = { ...old, [key]: value };
      return { ...tidyItem(section, next), [primary]: next[primary] };
    };
    change(props, (old: Json[]) => old.map((each) => each.id === item.id ? changed(each) : each));
  };
  const faultOf = (key: string) => faultsOf(draft).get(`${placeOf(section.name, item.id)}/${key}`);
  const emptied = !item[primary] &&
    draft.changes.value.some(({ id, change }) => id === item.id && change === "removed");
  const fields = section.name === "attachments"
    ? []
    : Object.entries<Json>(sectionSchema(section).properties)
      .filter(([key]) => key !== "id" && key !== primary)
      .sort(([a], [b]) => Number(a === "basis") - Number(b === "basis"));
  return (
    <div class="item" ref={row}>
      <div class="texts">
        <TextBox
          aria-label={label}
          value={item[primary]}
          fault={faultOf(primary)}
          onEdit={(text) => set(primary, text)}
        />
        {fields.filter(([, schema]) => !schema.enum).map(([key]) => (
          <TextBox
            key={key}
            class="secondary"
            aria-label={`${label}: ${key}`}
            placeholder={spoken(key)}
            value={asText(item[key] ?? "")}
            fault={faultOf(key)}
            onEdit={(text) => set(key, text)}
          />
        ))}
        {emptied && <small>Empty, so committing removes it.</small>}
      </div>
      <div class="choices">
        {fields.filter(([, schema]) => schema.enum).map(([key, schema]) => (
          <select
            key={key}
            aria-label={`${label}: ${key}`}
            value={asText(item[key] ?? (key === "basis" ? "agent" : ""))}
            onChange={(event) => set(key, event.currentTarget.value)}
          >
            {key !== "basis" && !(key in item) && <option value="">{spoken(key)}</option>}
            {key in item && !schema.enum.includes(item[key]) && (
              <option value={asText(item[key])} title={NEWER}>{spoken(item[key])}</option>
            )}
            {schema.enum.map((value: string) => (
              <option key={value} value={value}>
                {key === "basis" ? BASES.get(value) : spoken(value)}
              </option>
            ))}
          </select>
        ))}
        <AgentMark draft={draft} place={placeOf(section.name, item.id)} />
      </div>
      <button
        type="button"
        class="bare"
        aria-label={`Remove ${label.toLowerCase()}`}
        onClick={onRemove}
      >
        <Icon name="close" />
      </button>
    </div>
  );
}
