import { clock, seconds, short } from "../format";
import type { History } from "../history";
import { useTicks } from "../hooks";
import type { Session } from "../types";
import { Empty } from "./parts";
import { Rows } from "./Rows";

const LANE_HEIGHT = 28;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const percent = (share: number) => `${100 * share}%`;

function Axis({ label }: { label: (share: number) => string }) {
  return (
    <div class="axis">
      {TICKS.map((share) => (
        <small key={share}>{label(share)}</small>
      ))}
    </div>
  );
}

function Plot({ history }: { history: History }) {
  const { points: progress, tokens, tests } = history.progress;
  const x = (spent: number) => (100 * spent) / Math.max(tokens, 1);
  const y = (passing: number) => 100 - (100 * passing) / Math.max(tests.size, 1);
  const line = `M0 ${y(progress[0]?.passing ?? 0)}${progress.map((point) => `H${x(point.tokens)}V${y(point.passing)}`).join("")}H100`;
  const passing = `${progress.at(-1)?.passing ?? 0} of ${tests.size}`;
  return (
    <figure class="plot">
      <figcaption>
        <h3>Passing tests, against tokens spent</h3> <b>{passing}</b>
      </figcaption>
      <div class="scale">
        <small>{tests.size}</small>
        <small>0</small>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={`${passing} tests pass`}>
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        <path class="area" d={`${line}V100H0Z`} />
        <path class="line" d={line} />
      </svg>
      <Axis label={(share) => short(Math.round(share * tokens))} />
    </figure>
  );
}

type Props = { session: Session; history: History; open: (node: string) => void };

export function Timeline({ session, history, open }: Props) {
  useTicks(500);
  const now = session.status === "running" ? Date.now() : (history.events.at(-1)?.time ?? session.started);
  const span = Math.max(now - session.started, 1);
  if (history.lanes.size === 0) return <Empty>No attempt has begun yet.</Empty>;
  return (
    <div class="timeline">
      <Plot history={history} />
      <h3>Attempts, over time</h3>
      <Axis label={(share) => (span < 10_000 ? seconds : clock)(share * span)} />
      <Rows
        items={[...history.lanes]}
        height={LANE_HEIGHT}
        label="Attempts"
        choose={([, [first]]) => first && open(first.node)}
      >
        {([node, attempts]) => (
          <div class="lane">
            <span class="clipped">{node}</span>
            <div>
              {attempts.map(({ status, start, end, number, summary }) => (
                <i
                  class={status}
                  title={`Attempt ${number} ${status}. ${summary}`}
                  style={{
                    left: percent((start - session.started) / span),
                    width: percent(((status === "running" ? now : end) - start) / span),
                  }}
                />
              ))}
            </div>
          </div>
        )}
      </Rows>
    </div>
  );
}
