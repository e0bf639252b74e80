/** The conversation, to read and to search. Loaded on demand. */

import "./loaded.ts";
import { useEffect, useMemo, useState } from "preact/hooks";
import { BEST, MAX_QUERY_CHARS } from "spec/constants/reading.ts";
import { Contents } from "../client/contents.ts";
import type { Snapshot } from "../client/handoffs.ts";
import type { Workspace } from "../client/workspace.ts";
import { renderConversation, type Said } from "../core/conversation.ts";
import { agentsOf } from "../core/hops.ts";
import { marked, type Passage } from "../core/search.ts";
import { strip } from "../core/strings.ts";
import { listed } from "../core/unknown.ts";
import { Button, download, Icon, Problem, useLoaded } from "./controls.tsx";
import { counted } from "./time.ts";
import { Claim, Turns } from "./turns.tsx";

const TYPING_MILLISECONDS = 150;

export function Conversation({ workspace, shown }: { workspace: Workspace; shown: Snapshot }) {
  const contents = useMemo(() => new Contents(workspace, shown), [shown.entry.hash]);
  const [tries, setTries] = useState(0);
  // Together, so that the last version stays on the screen until the next has arrived.
  const { value, refusal } = useLoaded(
    async () => ({ contents, entries: await contents.conversation() }),
    [contents, tries],
  );
  if (value) return <Reading {...value} />;
  if (!refusal) return <p class="muted" role="status">Decrypting the conversation…</p>;
  return (
    <>
      <Problem refusal={refusal} />
      <div class="row">
        <Button action={() => setTries(tries + 1)}>Try again</Button>
      </div>
    </>
  );
}

interface Props {
  contents: Contents;
  entries: Said[];
}

function Reading({ contents, entries }: Props) {
  const { state, version, workspace } = contents;
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  const [place, setPlace] = useState<{ at: number } | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setQuery(strip(typed)), TYPING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => setPlace(null), [query]);
  const name = `handoff-${workspace.keys.id.slice(0, 8)}-v${version}-conversation.md`;
  const requests = entries.filter(({ kind }) => kind === "request").length;
  return (
    <div class="conversation stack">
      <div class="finder row" role="search">
        <input
          type="search"
          class="grow"
          dir="auto"
          aria-label="Search the handoff and its conversation"
          placeholder="Search all of it"
          maxLength={MAX_QUERY_CHARS}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        {query && place && <Button action={() => setPlace(null)}>Back to the results</Button>}
      </div>
      {query && !place
        ? (
          <Results
            contents={contents}
            entries={entries}
            query={query}
            onGo={(at) => setPlace({ at })}
          />
        )
        : (
          <>
            <div class="row">
              <small class="grow">
                {counted(requests, "request")}, oldest first. What an agent says is its own claim,
                not checked.
              </small>
              <Button class="quiet" action={() => setPlace({ at: entries.length - 1 })}>
                Go to the end
              </Button>
              <Button
                class="quiet"
                aria-label="Download the conversation"
                action={() => download(name, renderConversation(state, entries))}
              >
                <Icon name="download" />Download
              </Button>
            </div>
            <Turns entries={entries} agents={agentsOf(state)} place={place} />
          </>
        )}
    </div>
  );
}

function Results(props: Props & { query: string; onGo(at: number): void }) {
  const { contents, entries, query, onGo } = props;
  const [rows, setRows] = useState(BEST);
  const { value, refusal } = useLoaded(
    async () => ({ query, ...await contents.find(query) }),
    [contents, query],
  );
  useEffect(() => setRows(BEST), [query]);
  if (refusal) return <Problem refusal={refusal} />;
  if (!value) return <p class="muted" role="status">Searching…</p>;
  const { found, skipped } = value;
  const row = ({ where, text, at }: Passage) => (
    <li key={text} class="body">
      <div class="row">
        <bdi class="label">{where}</bdi>
        {at !== undefined && entries[at] && (
          <>
            <Claim entry={entries[at]} />
            <Button class="quiet push" action={() => onGo(at)}>Show in the conversation</Button>
          </>
        )}
      </div>
      <p class={entries[at ?? -1]?.kind === "step" ? "literal" : "verbatim"} dir="auto">
        {marked(text, value.query).map((run, at) => at % 2 ? <mark key={at}>{run}</mark> : run)}
      </p>
    </li>
  );
  return (
    <>
      <small role="status">
        {found.length
          ? `${counted(found.length, "matching passage")}, the best first.`
          : "Nothing matches. Try other words, or a part of one."}
        {skipped.length > 0 && ` Not searched: ${listed(skipped)}.`}
      </small>
      <ol class="turns results">{found.slice(0, rows).map(row)}</ol>
      {rows < found.length && <Button action={() => setRows(rows + 40)}>Show more passages</Button>}
    </>
  );
}
