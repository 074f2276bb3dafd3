import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api";
import { describe, inPageWords } from "../format";
import type { History } from "../history";
import { useAction, useApi } from "../hooks";
import type { ChatMode, Command, Session, Turn } from "../types";
import { Badge, Diff, Marked, Retrying, Trouble } from "./parts";
import { ServerFields, serverChoices } from "./ServerFields";

const SPEAKERS = ["(chat)", "(foreman)", "(explore)"];
const SHOWN_CALLS = 6;

/** A reply's words, without its thinking and up to any call. */
const wordsOf = (reply: string) =>
  reply
    .replace(/^\s*<think>.*?(<\/think>|$)/s, "")
    .split(/^(?:<[a-z_]+[>=]|\{\s*"name")/m)[0]
    ?.trim() ?? "";

/** Words in which fences mark blocks of code. */
function Prose({ text }: { text: string }) {
  return (
    <>
      {text.split(/^```.*\n?/m).map((part, at) =>
        at % 2 ? (
          <pre>{part}</pre>
        ) : (
          <p class="prose">
            <Marked text={part.trim()} />
          </p>
        ),
      )}
    </>
  );
}

function TurnView({ base, turn, number }: { base: string; turn: Turn; number: number }) {
  const { data } = useApi<{ diff: string }>(`${base}/diff?turn=${number}`, turn.changed.join());
  return (
    <>
      <div class="said">
        <Prose text={turn.request} />
      </div>
      {turn.work.map(({ status, verdict }) => (
        <p class="work">
          <Badge status={status} /> <Marked text={inPageWords(verdict)} />
        </p>
      ))}
      {turn.is_undone ? <p class="faint">Its changes were taken back.</p> : data?.diff && <Diff patch={data.diff} />}
      {turn.answer && (
        <div class="answer">
          <Prose text={turn.answer} />
        </div>
      )}
    </>
  );
}

/** What the turn that is under way has shown so far. */
function Live({ session, history }: { session: Session; history: History }) {
  const working = session.tasks.filter((task) => task.level > 0 && task.status === "running");
  const words = SPEAKERS.map((speaker) => wordsOf(history.writing.get(speaker) ?? "")).join("");
  return (
    <div class="live" role="status">
      {history.calls.slice(-SHOWN_CALLS).map((event) => (
        <p key={event.seq} class="mono faint clipped">
          {describe(event)}
        </p>
      ))}
      {working.map((task) => (
        <p key={task.id} class="clipped">
          <Badge status="running" /> <Marked text={task.label} /> <small>attempt {task.attempts}</small>
        </p>
      ))}
      {[...history.retries.values()].map((retry) => (
        <Retrying retry={retry} />
      ))}
      <Prose text={words || "…"} />
    </div>
  );
}

type Props = { base: string; session: Session; history: History; send: (command: Command) => Promise<unknown> };

function Composer({ base, session, send }: Omit<Props, "history">) {
  const [words, setWords] = useState("");
  const [mode, setMode] = useState<ChatMode>();
  const { act, isBusy, problem } = useAction();
  const isRunning = session.status === "running";
  const say = (event: SubmitEvent) => {
    event.preventDefault();
    const choices = { ...serverChoices(event.currentTarget as HTMLFormElement), goal: words, chat: mode };
    if (words.trim() && !isRunning) act(() => call(`${base}/turns`, choices).then(() => setWords("")));
  };
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
  };
  return (
    <form class="composer fields" onSubmit={say}>
      <Trouble problem={problem} />
      {(session.error || session.status === "paused") && <ServerFields now={session.settings} />}
      <textarea
        name="request"
        rows={2}
        aria-label="Your request"
        placeholder="Ask, or say what to do. @path shows the model a file."
        value={words}
        onInput={(event) => setWords(event.currentTarget.value)}
        onKeyDown={sendOnEnter}
      />
      <div class="actions">
        <select
          name="mode"
          aria-label="Who answers"
          value={mode ?? session.chat ?? ""}
          onChange={(event) => setMode(event.currentTarget.value as ChatMode)}
        >
          <option value="foreman">Foreman</option>
          <option value="direct">Direct</option>
        </select>
        {!isRunning && session.turns.some((turn) => turn.changed.length && !turn.is_undone) && (
          <button
            type="button"
            id="undo-turn"
            disabled={isBusy}
            onClick={() => act(() => call(`${base}/turns/undo`, {}))}
          >
            Undo the last change
          </button>
        )}
        {session.here ? (
          <button key="stop" type="button" id="stop" onClick={() => act(() => send({ command: "interrupt" }))}>
            Stop
          </button>
        ) : (
          <button key="say" type="submit" id="say" class="primary" disabled={isBusy || isRunning || !words.trim()}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}

export function Chat({ base, session, history, send }: Props) {
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => void list.current?.scrollTo(0, 0), [session.turns.length]);
  return (
    <div class="chat">
      <div class="turns" ref={list}>
        <div>
          {session.turns.map((turn, number) => (
            <TurnView key={number} base={base} turn={turn} number={number} />
          ))}
          {session.status === "running" && <Live session={session} history={history} />}
        </div>
      </div>
      <Composer base={base} session={session} send={send} />
    </div>
  );
}
