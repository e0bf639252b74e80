/** What this browser keeps, in IndexedDB. If that is blocked or full, this tab's memory stands in. */

import { type ReadonlySignal, signal } from "@preact/signals";
import * as idb from "idb-keyval";

// The stored format's version. Relays under different paths of one origin keep apart.
export const NAME = `onward/1 ${new URL("..", import.meta.url).pathname}`;

/** True once something could not be stored. The page says so, and warns before it is closed. */
export const storageBlocked = signal(false);

const database = idb.createStore(NAME, "kept");
const unstored = new Map<string, unknown>();
// So that storage which fails later takes nothing with it, least of all the gate.
const lastSeen = new Map<string, unknown>();
const otherTabs = new BroadcastChannel(NAME);
const changes = new EventTarget();
otherTabs.onmessage = ({ data }) => announce(data, true);

function announce(key: string, elsewhere: boolean): void {
  changes.dispatchEvent(new CustomEvent("change", { detail: { key, elsewhere } }));
}

async function attempt<T>(action: () => Promise<T>, otherwise: () => T): Promise<T> {
  try {
    return await action();
  } catch {
    storageBlocked.value = true;
    return otherwise();
  }
}

function seen<T>(key: string, record: T): T {
  record === undefined ? lastSeen.delete(key) : lastSeen.set(key, record);
  return record;
}

function finish(store: IDBObjectStore, key: string, record: unknown): void {
  record === undefined ? store.delete(key) : store.put(record, key);
  // Without this, a write is lost if the page is closed before the browser answers.
  store.transaction.commit();
}

/** One kind of record, by id. */
export class Shelf<T> {
  readonly #prefix: string;

  constructor(name: string) {
    this.#prefix = `${name}/`;
  }

  /** Whether closing this tab would lose a record. */
  get atRisk(): boolean {
    return [...unstored].some(([key, record]) => record && key.startsWith(this.#prefix));
  }

  get(id: string): Promise<T | undefined> {
    const key = this.#prefix + id;
    if (unstored.has(key)) return Promise.resolve(unstored.get(key) as T);
    const read = () => idb.get<T>(key, database).then((record) => seen(key, record));
    return attempt(read, () => lastSeen.get(key) as T);
  }

  async ids(): Promise<string[]> {
    const stored = await attempt(() => idb.keys<string>(database), () => [...lastSeen.keys()]);
    return [...new Set([...stored, ...unstored.keys()])]
      .filter((key) => key.startsWith(this.#prefix) && (unstored.get(key) ?? !unstored.has(key)))
      .map((key) => key.slice(this.#prefix.length));
  }

  async all(): Promise<T[]> {
    return [...(await this.#byId()).values()];
  }

  /** In one request, since there can be thousands. */
  async #byId(): Promise<Map<string, T>> {
    const read = () =>
      database("readonly", async (store) => {
        const range = IDBKeyRange.bound(this.#prefix, `${this.#prefix}\uffff`);
        const requests = [store.getAllKeys(range), store.getAll(range)];
        const [keys, records] = await Promise.all(requests.map(idb.promisifyRequest));
        return keys.map((key, at): [string, unknown] => [key, seen(key, records[at])]);
      });
    const records = new Map([...await attempt(read, () => [...lastSeen]), ...unstored]);
    const own = [...records].filter(([key, each]) =>
      each !== undefined && key.startsWith(this.#prefix)
    );
    return new Map(own.map(([key, each]) => [key.slice(this.#prefix.length), each as T]));
  }

  /** Once there are twice `count` records, erases all but the newest `count`. */
  async trim(this: Shelf<T & { time: number }>, count: number): Promise<void> {
    const ids = await this.ids();
    if (ids.length < 2 * count) return;
    const timed = await Promise.all(ids.map(async (id) => ({ id, ...await this.get(id) })));
    const oldest = timed.sort((a, b) => b.time! - a.time!).slice(count);
    await Promise.all(oldest.map(({ id }) => this.put(id, undefined)));
  }

  /** Undefined erases the record. */
  put(id: string, record: T | undefined): Promise<void> {
    const key = this.#prefix + id;
    const write = () =>
      database("readwrite", (store) => {
        finish(store, key, record);
        return idb.promisifyRequest(store.transaction);
      });
    return this.#write(key, write, () => record);
  }

  /** Reads and writes in one transaction, so that two tabs cannot lose each other's change. */
  async update<R extends T | undefined>(id: string, change: (record?: T) => R): Promise<R> {
    const key = this.#prefix + id;
    let made: [R] | undefined;
    const changed = (old: unknown) =>
      (made ??= [change((unstored.has(key) ? unstored.get(key) : old) as T)])[0];
    const write = () =>
      database("readwrite", async (store) => {
        finish(store, key, changed(await idb.promisifyRequest(store.get(key))));
        return idb.promisifyRequest(store.transaction);
      });
    await this.#write(key, write, () => changed(lastSeen.get(key)));
    return made![0];
  }

  /** Every record, kept up to date. Null until they have been read. */
  live(): ReadonlySignal<T[] | null> {
    const records = signal<T[] | null>(null);
    let turn = this.#byId().then(publish);
    function publish(byId: Map<string, T>) {
      records.value = [...byId.values()];
      return byId;
    }
    this.watch((id) => {
      turn = turn.then(async (byId) => {
        const record = await this.get(id);
        record === undefined ? byId.delete(id) : byId.set(id, record);
        return publish(byId);
      });
    });
    return records;
  }

  /** Calls `listener` after each change, made here or in another tab. Returns how to stop. */
  watch(listener: (id: string, elsewhere: boolean) => void): () => void {
    const relay = (event: Event) => {
      const { key, elsewhere } = (event as CustomEvent).detail;
      if (key.startsWith(this.#prefix)) listener(key.slice(this.#prefix.length), elsewhere);
    };
    changes.addEventListener("change", relay);
    return () => changes.removeEventListener("change", relay);
  }

  async #write(key: string, write: () => Promise<void>, record: () => T | undefined) {
    await attempt(
      () => write().then(() => void unstored.delete(key)),
      () => void unstored.set(key, record()),
    );
    seen(key, record());
    otherTabs.postMessage(key);
    announce(key, false);
  }
}
