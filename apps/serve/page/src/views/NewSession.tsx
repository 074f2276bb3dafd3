import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api";
import { useAction, useApi } from "../hooks";
import type { Problem, Settings } from "../types";
import { Trouble } from "./parts";

function choicesOf(form: HTMLFormElement) {
  const data = new FormData(form);
  const text = (name: string) => String(data.get(name) ?? "").trim();
  const server = { base_url: text("base_url"), api_key: text("api_key") };
  const session = {
    ...server,
    goal: text("goal"),
    checks: text("checks")
      .split("\n")
      .filter((check) => check.trim()),
    model: text("model"),
    budget_tokens: Number(text("budget_tokens")) || null,
    max_cost: Number(text("max_cost")) || null,
    approve: data.has("approve") ? "manual" : "auto",
    guided: data.has("guided"),
  };
  return { server, session };
}

function Form({ settings }: { settings: Settings }) {
  const form = useRef<HTMLFormElement>(null);
  const [offer, setOffer] = useState<{ models: string[]; problem?: Problem }>({ models: [] });
  const { act, isBusy, problem } = useAction();
  const listModels = () => {
    call<{ models: string[] }>("/models", form.current ? choicesOf(form.current).server : {}).then(
      setOffer,
      (problem) => setOffer({ models: [], problem }),
    );
  };
  useEffect(listModels, []);
  const start = (event: SubmitEvent) => {
    event.preventDefault();
    const choices = choicesOf(event.currentTarget as HTMLFormElement).session;
    act(async () => location.assign(`#${(await call<{ session: string }>("/sessions", choices)).session}`));
  };
  return (
    <form class="new" ref={form} onSubmit={start}>
      <h1>What should be done?</h1>
      <p class="faint">
        In <code>{settings.workdir}</code>
      </p>
      {settings.notes.map((note) => (
        <p key={note} class="notice">
          {note}
        </p>
      ))}
      <label>
        Goal
        <textarea name="goal" rows={4} required placeholder="Make the tests pass" />
      </label>
      <label>
        Checks <small>One command a line. Without any, the project's own tests decide.</small>
        <textarea name="checks" rows={2} class="mono" defaultValue={settings.checks.join("\n")} />
      </label>
      <fieldset>
        <label>
          Server
          <input name="base_url" placeholder={settings.base_url ?? "Found on this machine"} onChange={listModels} />
        </label>
        <label>
          Key <small>Kept in memory only</small>
          <input
            name="api_key"
            type="password"
            autocomplete="off"
            placeholder={settings.has_key ? "Configured" : "None"}
            onChange={listModels}
          />
        </label>
        <label>
          Model
          <input
            name="model"
            list="models"
            autocomplete="off"
            placeholder={settings.model ?? offer.models[0] ?? "builtin runs with no server"}
          />
          <datalist id="models">
            {[...offer.models, "builtin"].map((model) => (
              <option key={model} value={model} />
            ))}
          </datalist>
        </label>
        <div class="pair">
          <label>
            Token budget
            <input name="budget_tokens" type="number" min="1" placeholder="None" />
          </label>
          <label>
            Dollars
            <input name="max_cost" type="number" min="0" step="any" placeholder="None" />
          </label>
        </div>
      </fieldset>
      <label class="switch">
        <input name="guided" type="checkbox" defaultChecked /> Let me review the plan, and answer questions
      </label>
      <label class="switch">
        <input name="approve" type="checkbox" defaultChecked={settings.approve === "manual"} /> Let me approve each diff
        before it merges
      </label>
      <Trouble problem={problem ?? offer.problem} />
      <button type="submit" class="primary" disabled={isBusy}>
        {isBusy ? "Loading the model…" : "Start"}
      </button>
    </form>
  );
}

export function NewSession() {
  const { data, problem } = useApi<Settings>("/settings");
  return data ? <Form settings={data} /> : <Trouble problem={problem} />;
}
