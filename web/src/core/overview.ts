/** What the first page says of requests and tasks that lie on later pages. */

import { SHORTEST_TITLE, STOP_FACTS } from "spec/constants/reading.ts";
import { jsonSize, largest, pageList } from "./paging.ts";
import { asText } from "./state.ts";
import { excerpt, type Json } from "./text.ts";

/** In about `budget` bytes of JSON, of which each request gets up to a quarter. */
export function overview({ requests, tasks = [] }: Json, budget: number): Json {
  const quarter = Math.floor(budget / 4);
  const brief: Json = {
    requestCount: requests.length,
    firstRequest: start(requests[0].text, quarter),
  };
  if (requests.length > 1) brief.latestRequest = start(requests.at(-1).text, quarter);
  const open: Json[] = tasks.filter((task: Json) => task.status !== "done");
  if (!open.length) return brief;
  const room = budget - jsonSize(brief);
  const share = Math.max(Math.floor(room / open.length) - 1, SHORTEST_TITLE);
  const openTasks = pageList(open.map((task) => start(task.title, share)), room);
  const moreOpenTasks = open.length - openTasks.length;
  return { ...brief, openTasks, ...(moreOpenTasks ? { moreOpenTasks } : {}) };
}

/** The start of each main fact of where it stopped, in about `budget` bytes of JSON. */
export function stopped({ stop = {} }: Json, budget: number): string[] {
  const facts = STOP_FACTS.filter((key) => key in stop).map((key) =>
    `${key}: ${asText(stop[key])}`
  );
  return facts.map((fact) => start(fact, Math.floor(budget / facts.length) - 1));
}

const start = (text: string, budget: number) =>
  excerpt(text, largest(2, budget, (count) => jsonSize(excerpt(text, count)) <= budget));

export const readRequests = (count: number) =>
  `Read ${count === 1 ? "the request" : `all ${count} requests`} before you act: ` +
  "the user's own words hold rules that summaries lose.";
