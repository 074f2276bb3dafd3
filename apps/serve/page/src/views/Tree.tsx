import { useMemo } from "preact/hooks";
import { spent } from "../format";
import type { History } from "../history";
import type { Row } from "../types";
import { Mark, Marked, Reading, Retrying } from "./parts";
import { Rows } from "./Rows";

const ROW_HEIGHT = 54;
const MAX_PIPS = 12;

/** For each row and each level above it: whether a branch at that level goes on below. */
function branches(tasks: Row[]): boolean[][] {
  let below: boolean[] = [];
  const upward = tasks.toReversed().map(({ level }) => {
    const own = Array.from({ length: level }, (_, at) => below[at] ?? false);
    below = level ? own.with(level - 1, true) : [];
    return own;
  });
  return upward.reverse();
}

type Props = { tasks: Row[]; history: History; chosen: Row; choose: (id: string) => void };

export function Tree({ tasks, history, chosen, choose }: Props) {
  const lines = useMemo(() => branches(tasks), [tasks]);
  return (
    <Rows
      items={tasks}
      height={ROW_HEIGHT}
      label="Tasks"
      chosen={tasks.indexOf(chosen)}
      choose={(task) => choose(task.id)}
    >
      {(task, index) => {
        const attempts = history.attempts.get(task.id) ?? [];
        const writing = history.writing.get(task.id)?.trimEnd().split("\n").at(-1);
        const share = history.reading.get(task.id);
        const retry = history.retries.get(task.id);
        const tests = task.tests.passed + task.tests.failed;
        return (
          <div class={`node ${task.status} ${chosen.depends_on.includes(task.id) ? "awaited" : ""}`}>
            {lines[index]?.map((goesOn, at) => (
              <i class={`branch ${goesOn ? "on" : ""} ${at === task.level - 1 ? "elbow" : ""}`} />
            ))}
            <i class={`stem ${task.is_leaf ? "" : "on"}`}>
              <Mark status={task.status} />
            </i>
            <div class="words">
              <div class="clipped">
                <b>{task.level ? task.id : "Goal"}</b> {task.doubts > 0 && <span class="badge paused">doubt</span>}{" "}
                {task.depends_on.length > 0 && <small>after {task.depends_on.join(", ")}</small>}
              </div>
              <div class={`clipped faint ${writing ? "mono" : ""}`}>
                {retry ? (
                  <Retrying retry={retry} />
                ) : share !== undefined ? (
                  <Reading share={share} />
                ) : (
                  (writing ?? <Marked text={task.label} />)
                )}
              </div>
            </div>
            <div class="figures">
              <div class="pips" role="img" aria-label={`${attempts.length} attempts`}>
                {attempts.length > MAX_PIPS && <small>+{attempts.length - MAX_PIPS}</small>}
                {attempts.slice(-MAX_PIPS).map((attempt) => (
                  <i class={attempt.status} title={attempt.summary} />
                ))}
              </div>
              <small>
                {[tests && `${task.tests.passed}/${tests} tests`, task.usage.calls && spent(task.usage)]
                  .filter(Boolean)
                  .join(" · ")}
              </small>
            </div>
          </div>
        );
      }}
    </Rows>
  );
}
