/** The retention choices, in days. 0 is never. */

import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_DAYS } from "spec/constants/page.ts";
import { attempt } from "./controls.tsx";
import { span } from "./time.ts";

const DAY = 86_400;
const CHOICES = new Map([[1, "24 hours"], [7, "7 days"], [30, "30 days"], [0, "Never"]]);

export const daysOf = (ttl: number | null) => (ttl ?? 0) / DAY;

/** What to say if the relay gave a `ttl` below the `days` that were asked for. */
export function capped(days: number, ttl: number | null): string {
  if (ttl === null || (days > 0 && daysOf(ttl) >= days)) return "";
  return `This relay keeps a handoff for at most ${span(ttl * 1000)} after its last change, ` +
    "which is less than you chose.";
}

interface Props {
  /** What holds. A choice shows only until `onChange` has ended, and then this does again. */
  days: number;
  onChange(days: number): Promise<unknown>;
}

export function Retention({ days: holding, onChange }: Props) {
  const id = useId();
  const [choseOther, setChoseOther] = useState(false);
  const [wish, setWish] = useState<{ days: number } | null>(null);
  const last = useRef({ wish, done: Promise.resolve() });
  // One at a time, or an earlier choice could reach the relay last.
  const ask = (days: number) => {
    const wish = { days };
    setWish(wish);
    const done = last.current.done.then(async () => {
      if (last.current.wish === wish) await attempt(() => onChange(days));
      if (last.current.wish === wish) setWish(null);
    });
    last.current = { wish, done };
  };
  const days = wish?.days ?? holding;
  // An operator's cap need not be whole days.
  const choices = Number.isInteger(days)
    ? CHOICES
    : new Map([[days, span(days * DAY * 1000)], ...CHOICES]);
  const other = choseOther && days > 0 || !choices.has(days);
  const whole = Math.ceil(days) || MAX_DAYS;
  const choose = (value: string) => {
    setChoseOther(value === "other");
    ask(value === "other" ? whole : Number(value));
  };
  return (
    <div class="row">
      <label for={id}>Expires after</label>
      <select
        id={id}
        value={other ? "other" : days}
        onChange={(e) => choose(e.currentTarget.value)}
      >
        {[...choices].map(([value, label]) => <option key={value} value={value}>{label}</option>)}
        <option value="other">Other…</option>
      </select>
      {other && (
        <label class="row">
          <Days days={days} settled={!wish} onChange={ask} />
          days
        </label>
      )}
      <small class="saving" role="status">{wish && "Saving…"}</small>
    </div>
  );
}

function Days(props: { days: number; settled: boolean; onChange(days: number): void }) {
  const { days, settled, onChange } = props;
  const box = useRef<HTMLInputElement>(null);
  // Not on every rendering, which would undo a number that is being typed.
  useLayoutEffect(() => void (box.current!.value = days ? `${Math.ceil(days)}` : ""), [
    days,
    settled,
  ]);
  const change = () => box.current!.reportValidity() && onChange(box.current!.valueAsNumber);
  return <input ref={box} type="number" required min={1} max={MAX_DAYS} onChange={change} />;
}
