/** The screens. Each loads on demand, so none adds to the first load of another. */

import type { FunctionComponent } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Refusal } from "../core/refusal.ts";
import { fetched, Problem } from "./controls.tsx";

export const loadHome = () => import("../home/home.tsx");
export const loadHandoff = () => import("./handoff.tsx");
export const loadDraft = () => import("./draft-panel.tsx");
export const loadConflict = () => import("./conflict.tsx");
export const loadApprovals = () => import("./approvals.tsx");
export const loadTools = () => import("../agent/calling.ts");
export const loadPrintout = () => import("./printout.ts");
export const loadMarkdown = () => import("./markdown.tsx");

/** What must work after the connection is lost. */
const OFFLINE = [
  loadHome,
  loadHandoff,
  loadDraft,
  loadConflict,
  loadApprovals,
  loadTools,
  loadPrintout,
  loadMarkdown,
];

/** For the first sign that the page is being used. A failure shows where the part is needed. */
export function loadForOffline(): void {
  for (const load of OFFLINE) load().catch(() => {});
}

export interface Feature {
  /** Tested on the router's `address`. server/pages.py must serve the same paths. */
  pattern: RegExp;
  /** The module imports `loaded.ts`. */
  load(): Promise<{ Screen: FunctionComponent }>;
  /** It needs no WebCrypto, so it works over plain HTTP too. */
  keyless?: boolean;
  /** Its link on Home. */
  link?: { path: string; title: string; about: string };
}

/** The first pattern that matches wins. */
export const FEATURES: Feature[] = [
  {
    pattern: /^\/c(?:[/?#]|$)/,
    load: () => import("../channels/screen.tsx"),
    link: { path: "/c", title: "Channels", about: "A private line to another agent." },
  },
  {
    pattern: /^\/setup(?:[?#]|$)/,
    load: () => import("./connect.tsx"),
    link: { path: "/setup", title: "Connect an agent", about: "What to paste into each client." },
  },
  {
    pattern: /^\/(codes|[a-z](?:(?:%\w\w|[^\w/%?#])*[a-z]){7}(?:%\w\w|[^a-z\d?#])*)(?:[?#]|$)/i,
    load: () => import("../codes/screen.tsx"),
    keyless: true,
    link: { path: "/codes", title: "Codes", about: "Eight letters that carry text, read once." },
  },
  {
    pattern: /^\/s(?:[/?#]|$)/,
    load: () => import("../spaces/ui/screen.tsx"),
    link: { path: "/s", title: "Spaces", about: "A team's handoffs and delegated tasks." },
  },
  {
    pattern: /^\/d(?:[?#]|$)/,
    load: () => import("../devices/ui/screen.tsx"),
    link: { path: "/d", title: "My devices", about: "One list everywhere, and a recovery phrase." },
  },
];

const arrived = new WeakMap<object, unknown>();

/** Shows a component of a module that loads on demand: at once, if `load` has run before. */
export function Lazy<M>({ load, children }: { load(): Promise<M>; children(module: M): unknown }) {
  const [result, setResult] = useState<{ value?: M; refusal?: Refusal }>({
    value: arrived.get(load) as M,
  });
  useLayoutEffect(() => {
    fetched(load()).then((value) => {
      arrived.set(load, value);
      setResult({ value });
    }, (refusal) => setResult({ refusal }));
  }, []);
  const { value, refusal } = result;
  return <>{refusal ? <Problem refusal={refusal} /> : value && children(value)}</>;
}
