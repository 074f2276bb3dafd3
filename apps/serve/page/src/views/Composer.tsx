import { useState } from "preact/hooks";
import { call } from "../api";
import { useAction, useDraft } from "../hooks";
import type { ChatMode, Command, Session } from "../types";
import { useImages } from "./Images";
import { Trouble } from "./parts";
import { ServerFields, serverChoices } from "./ServerFields";

type Props = { base: string; session: Session; send: (command: Command) => Promise<unknown> };

export function Composer({ base, session, send }: Props) {
  const [words, setWords] = useDraft(base);
  const [mode, setMode] = useState<ChatMode>();
  const [isChanging, setChanging] = useState(false);
  const images = useImages();
  const { act, isBusy, problem } = useAction();
  const isRunning = session.status === "running";
  const isReady = !!words.trim() && !isRunning && !isBusy && !images.isBusy;
  const hasStopped = !!session.error || session.status === "paused";
  const showsFields = isChanging || hasStopped || !!problem;
  const say = (event: SubmitEvent) => {
    event.preventDefault();
    const choices = {
      ...serverChoices(event.currentTarget as HTMLFormElement),
      goal: words,
      chat: mode,
      images: images.numbers,
    };
    const sent = () => {
      setWords("");
      setChanging(false);
      images.clear();
    };
    if (isReady) act(() => call(`${base}/turns`, choices).then(sent));
  };
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
  };
  return (
    <form class="composer fields" onSubmit={say}>
      <Trouble problem={problem} />
      {showsFields && <ServerFields now={session.settings} />}
      {images.shown}
      <textarea
        name="request"
        rows={2}
        aria-label="Your request"
        placeholder="Ask, or say what to do. @path shows the model a file, and you can paste an image."
        value={words}
        onInput={(event) => setWords(event.currentTarget.value)}
        onKeyDown={sendOnEnter}
        onPaste={images.onPaste}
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
        {hasStopped && !words && (
          <button type="button" id="again" onClick={() => setWords(session.turns.at(-1)?.request ?? "")}>
            Use the last request
          </button>
        )}
        <button type="button" id="change-model" aria-expanded={showsFields} onClick={() => setChanging(!isChanging)}>
          Change the model
        </button>
        {session.here ? (
          <button key="stop" type="button" id="stop" onClick={() => act(() => send({ command: "interrupt" }))}>
            Stop
          </button>
        ) : (
          <button key="say" type="submit" id="say" class="primary" disabled={!isReady}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}
