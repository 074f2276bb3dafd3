import { useState } from "preact/hooks";
import { call } from "../api";
import { useAction } from "../hooks";
import type { Kept } from "../types";
import { FetchedDiff } from "./Diff";
import { Trouble } from "./parts";

export function KeptAside({ base, kept, best }: { base: string; kept: Kept[]; best: number }) {
  const { act, isBusy, problem } = useAction();
  const [chosen, setChosen] = useState<number>();
  const [isShown, setShown] = useState(false);
  const attempt = chosen ?? best;
  return (
    <div class="notice" id="kept">
      <div class="title">
        <label>
          Kept aside:{" "}
          <select value={attempt} onChange={(event) => setChosen(Number(event.currentTarget.value))}>
            {kept.map((one) => (
              <option key={one.attempt} value={one.attempt}>
                attempt {one.attempt}, {one.paths.slice(0, 3).join(", ")}
                {one.paths.length > 3 && " and more"}
              </option>
            ))}
          </select>
        </label>
        <div class="actions">
          <button type="button" id="show-kept" aria-expanded={isShown} onClick={() => setShown(!isShown)}>
            Show its change
          </button>
          <button
            type="button"
            id="apply"
            disabled={isBusy}
            onClick={() => act(() => call(`${base}/apply`, { attempt }))}
          >
            Apply it
          </button>
        </div>
      </div>
      <Trouble problem={problem} />
      {isShown && <FetchedDiff path={`${base}/diff?attempt=${attempt}`} />}
    </div>
  );
}
