import { useMemo, useState } from "preact/hooks";
import { clock, counted, describe } from "../format";
import type { Event } from "../types";
import { Empty } from "./parts";
import { Rows } from "./Rows";

const ROW_HEIGHT = 26;

export function EventLog({ events }: { events: Event[] }) {
  const [filter, setFilter] = useState("");
  const [chosen, setChosen] = useState<Event>();
  const shown = useMemo(() => {
    const words = filter.toLowerCase().split(" ").filter(Boolean);
    const fits = (text: string) => words.every((word) => text.includes(word));
    return words.length
      ? events.filter((event) => fits(`${event.event} ${event.node ?? ""} ${describe(event)}`.toLowerCase()))
      : events;
  }, [events, events.length, filter]);
  return (
    <div class="log">
      <div class="inline">
        <input
          type="search"
          id="filter"
          aria-label="Filter"
          placeholder="Filter by event, task or text"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <small id="count">{counted(shown.length, "event")}</small>
      </div>
      <div class={chosen ? "split" : "split alone"}>
        {shown.length === 0 ? (
          <Empty>No event matches.</Empty>
        ) : (
          <Rows
            key={filter}
            items={shown}
            height={ROW_HEIGHT}
            label="Events"
            chosen={chosen ? shown.indexOf(chosen) : -1}
            choose={setChosen}
          >
            {(event) => (
              <div class={`event ${event.event}`}>
                <small>{clock(event.time - (events[0]?.time ?? 0))}</small>
                <b class="clipped">{event.event}</b>
                <span class="clipped faint">{event.node}</span>
                <span class="clipped">{describe(event)}</span>
              </div>
            )}
          </Rows>
        )}
        {chosen && <pre class="pane">{JSON.stringify(chosen, null, 2)}</pre>}
      </div>
    </div>
  );
}
