import { useEffect, useRef } from "preact/hooks";
import { call } from "../api";
import { counted, inPageWords } from "../format";
import type { Entry, History } from "../history";
import { useAction } from "../hooks";
import type { Command, Session, Turn, Work } from "../types";
import { Attempts } from "./Attempts";
import { Composer } from "./Composer";
import { FetchedDiff } from "./Diff";
import { Markdown } from "./Markdown";
import { Badge, CommandRun, Fold, Marked, Reading, Retrying, Trouble } from "./parts";

function EntryView({ entry }: { entry: Entry }) {
  switch (entry.kind) {
    case "run":
      return <CommandRun run={entry.run} />;
    case "call":
      return <p class="mono faint clipped">{entry.text}</p>;
    case "thought":
      return (
        <div class="thought faint">
          <Fold summary="Thinking">
            <p class="prose">{entry.text}</p>
          </Fold>
        </div>
      );
    default:
      return <Markdown text={entry.text} />;
  }
}

const WorkView = ({ work: { status, verdict } }: { work: Work }) => (
  <p class="work">
    <Badge status={status} /> <Marked text={inPageWords(verdict)} />
  </p>
);

/** It names its turn, so a second click takes back no other. */
function Undo({ base, number }: { base: string; number: number }) {
  const { act, isBusy, problem } = useAction();
  return (
    <div>
      <button
        type="button"
        class="undo-turn"
        disabled={isBusy}
        onClick={() => act(() => call(`${base}/turns/undo?turn=${number}`, {}))}
      >
        Undo this change
      </button>
      <Trouble problem={problem} />
    </div>
  );
}

type Shared = { base: string; session: Session; history: History };

function TurnView({ base, session, history, turn, number }: Shared & { turn: Turn; number: number }) {
  const { entries = [], attempts = [] } = history.turns[number] ?? {};
  const [isLatest, isRunning] = [number === session.turns.length - 1, session.status === "running"];
  const isAnswer = (entry: Entry) =>
    entry.kind === "words" && !!turn.answer && entry.text.trim().endsWith(turn.answer.trim());
  // A later turn, or an undo, may have changed the same files.
  const others = session.turns.filter((other) => other.changed.some((path) => turn.changed.includes(path)));
  return (
    <>
      <div class="said prose">{turn.request}</div>
      {entries.length > 0 && (
        <div class={isLatest && isRunning ? "steps live" : "steps"}>
          {entries.map((entry) => isAnswer(entry) || <EntryView entry={entry} />)}
        </div>
      )}
      {attempts.length > 0 && (
        <div class="tries">
          <Fold summary={counted(attempts.length, "attempt")}>
            <Attempts base={base} history={history} attempts={attempts} />
          </Fold>
        </div>
      )}
      {turn.work.map((work) => (
        <WorkView work={work} />
      ))}
      {turn.is_undone && !turn.work.length && <p class="faint">Its changes were taken back.</p>}
      {turn.skipped.length > 0 && (
        <p class="notice">These were not taken back, since they have been edited: {turn.skipped.join(", ")}</p>
      )}
      {turn.version && (
        <FetchedDiff
          path={`${base}/diff?turn=${number}`}
          version={others.map((other) => other.version).join() + session.outdated}
        />
      )}
      {turn.answer && (
        <div class="answer">
          <Markdown text={turn.answer} />
        </div>
      )}
      {turn.version && !isRunning && <Undo base={base} number={number} />}
    </>
  );
}

/** What the turn that is under way is waiting for. */
function Live({ session, history }: Omit<Shared, "base">) {
  const working = session.tasks.filter((task) => task.level > 0 && task.status === "running");
  return (
    <div class="live" role="status">
      {working.map((task) => (
        <p key={task.id} class="clipped">
          <Badge status="running" /> <Marked text={task.label} /> <small>attempt {task.attempts}</small>
        </p>
      ))}
      {[...history.retries.values()].map((retry) => (
        <Retrying retry={retry} />
      ))}
      {[...history.reading.values()].map((share) => (
        <Reading share={share} />
      ))}
      <p class="faint">Working…</p>
    </div>
  );
}

export function Chat({ base, session, history, send }: Shared & { send: (command: Command) => Promise<unknown> }) {
  const list = useRef<HTMLElement>(null);
  useEffect(() => void list.current?.scrollTo(0, 0), [session.turns.length]);
  return (
    <div class="chat">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section class="turns" ref={list} aria-label="The conversation" tabIndex={0}>
        <div>
          {session.earlier_run && (
            <div id="earlier-run">
              <p class="faint clipped">This chat knows the run before it: {session.earlier_run.task}</p>
              <WorkView work={session.earlier_run} />
            </div>
          )}
          {session.turns.map((turn, number) => (
            <TurnView key={number} base={base} session={session} history={history} turn={turn} number={number} />
          ))}
          {session.status === "running" && <Live session={session} history={history} />}
        </div>
      </section>
      <Composer base={base} session={session} send={send} />
    </div>
  );
}
