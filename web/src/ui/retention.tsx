/** The retention choices, in days. 0 is never. */

import { useId, useState } from "preact/hooks";
import { MAX_DAYS } from "spec/constants/page.ts";

const CHOICES = new Map([[1, "24 hours"], [7, "7 days"], [30, "30 days"], [0, "Never"]]);

export function Retention({ days, onChange }: { days: number; onChange(days: number): void }) {
  const id = useId();
  const [choseOther, setChoseOther] = useState(false);
  const other = choseOther || !CHOICES.has(days);
  const choose = (value: string) => {
    setChoseOther(value === "other");
    onChange(value === "other" ? days || MAX_DAYS : Number(value));
  };
  return (
    <div class="row">
      <label for={id}>Expires after</label>
      <select
        id={id}
        value={other ? "other" : days}
        onChange={(e) => choose(e.currentTarget.value)}
      >
        {[...CHOICES].map(([value, label]) => <option key={value} value={value}>{label}</option>)}
        <option value="other">Other…</option>
      </select>
      {other && (
        <label class="row">
          <input
            type="number"
            required
            min={1}
            max={MAX_DAYS}
            defaultValue={days || MAX_DAYS}
            onChange={({ currentTarget: box }) =>
              box.reportValidity() && onChange(box.valueAsNumber)}
          />
          days
        </label>
      )}
    </div>
  );
}
