import { useState } from "preact/hooks";
import { call } from "../api";
import { useAction, useApi, useDraft } from "../hooks";
import type { Settings } from "../types";
import { useImages } from "./Images";
import { Trouble } from "./parts";
import { ServerFields, serverChoices, textOf } from "./ServerFields";

const KINDS = { "": "A run", foreman: "A chat with a foreman", direct: "A direct chat" };

function choicesOf(form: HTMLFormElement) {
  const data = new FormData(form);
  return {
    ...serverChoices(form),
    goal: textOf(form, "goal"),
    checks: textOf(form, "checks")
      .split("\n")
      .filter((check) => check.trim()),
    approve: data.has("approve") ? "manual" : "auto",
    guided: data.has("guided"),
    chat: textOf(form, "chat") || null,
  };
}

function Form({ settings }: { settings: Settings }) {
  const [chat, setChat] = useState("");
  const [goal, setGoal] = useDraft("goal");
  const [checks, setChecks] = useDraft("checks", settings.checks.join("\n"));
  const images = useImages();
  const { act, isBusy, problem } = useAction();
  const start = (event: SubmitEvent) => {
    event.preventDefault();
    const choices = { ...choicesOf(event.currentTarget as HTMLFormElement), images: images.numbers };
    act(async () => {
      const { session } = await call<{ session: string }>("/sessions", choices);
      setGoal("");
      setChecks("");
      location.assign(`#${session}`);
    });
  };
  return (
    <form class="new fields" onSubmit={start}>
      <h1>What should be done?</h1>
      <p class="faint">
        In <code>{settings.workdir}</code>
      </p>
      {settings.notes.map((note) => (
        <p key={note} class="notice">
          {note}
        </p>
      ))}
      <div class="inline" role="radiogroup" aria-label="Kind of session">
        {Object.entries(KINDS).map(([mode, name]) => (
          <label key={mode} class="switch">
            <input name="chat" type="radio" value={mode} checked={mode === chat} onChange={() => setChat(mode)} />{" "}
            {name}
          </label>
        ))}
      </div>
      <label>
        {chat ? "Request" : "Goal"}
        <textarea
          name="goal"
          rows={4}
          required
          placeholder="Make the tests pass"
          value={goal}
          onInput={(event) => setGoal(event.currentTarget.value)}
          onPaste={images.onPaste}
        />
      </label>
      {images.shown}
      <label>
        Checks <small>One command a line. Without any, the project's own tests decide.</small>
        <textarea
          name="checks"
          rows={2}
          class="mono"
          value={checks}
          onInput={(event) => setChecks(event.currentTarget.value)}
        />
      </label>
      <ServerFields now={settings} hasKey={settings.has_key} />
      {!chat && (
        <label class="switch">
          <input name="guided" type="checkbox" defaultChecked /> Let me review the plan, and answer questions
        </label>
      )}
      <label class="switch">
        <input name="approve" type="checkbox" defaultChecked={settings.approve === "manual"} /> Let me approve each diff
        before it merges
      </label>
      <Trouble problem={problem} />
      <button type="submit" class="primary" disabled={isBusy || images.isBusy}>
        {isBusy ? "Loading the model…" : "Start"}
      </button>
    </form>
  );
}

export function NewSession() {
  const { data, problem } = useApi<Settings>("/settings");
  return data ? <Form settings={data} /> : <Trouble problem={problem} />;
}
