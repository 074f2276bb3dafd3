import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api";
import type { Problem, Server } from "../types";
import { Trouble } from "./parts";

export const textOf = (form: HTMLFormElement, name: string) => String(new FormData(form).get(name) ?? "").trim();

const accessOf = (form: HTMLFormElement) => ({ base_url: textOf(form, "base_url"), api_key: textOf(form, "api_key") });

/** What the fields below hold. An empty one changes nothing. */
export function serverChoices(form: HTMLFormElement) {
  const amount = (name: string) => (textOf(form, name) ? Number(textOf(form, name)) : null);
  return {
    ...accessOf(form),
    model: textOf(form, "model"),
    budget_tokens: amount("budget_tokens"),
    max_cost: amount("max_cost"),
  };
}

/** The server, its key, the model and the budgets. Each shows what holds while it is empty. */
export function ServerFields({ now, hasKey }: { now: Server; hasKey?: boolean }) {
  const fields = useRef<HTMLFieldSetElement>(null);
  const [offer, setOffer] = useState<{ models: string[]; problem?: Problem }>({ models: [] });
  const listModels = (isAskedFor: boolean) => {
    const form = fields.current?.form;
    call<{ models: string[] }>("/models", form ? accessOf(form) : {}).then(setOffer, (problem) =>
      setOffer({ models: [], problem: isAskedFor || hasKey !== undefined ? problem : undefined }),
    );
  };
  useEffect(() => listModels(false), []);
  return (
    <>
      <fieldset class="server" ref={fields}>
        <label>
          Server
          <input
            name="base_url"
            placeholder={now.base_url ?? "Found on this machine"}
            onChange={() => listModels(true)}
          />
        </label>
        <label>
          Key <small>Kept in memory only</small>
          <input
            name="api_key"
            type="password"
            autocomplete="off"
            placeholder={hasKey === undefined ? "As before" : hasKey ? "Configured" : "None"}
            onChange={() => listModels(true)}
          />
        </label>
        <label>
          Model
          <input
            name="model"
            list="models"
            autocomplete="off"
            placeholder={now.model ?? offer.models[0] ?? "builtin runs with no server"}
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
            <input name="budget_tokens" type="number" min="0" placeholder={`${now.budget_tokens || "None"}`} />
          </label>
          <label>
            Dollars
            <input name="max_cost" type="number" min="0" step="any" placeholder={`${now.max_cost || "None"}`} />
          </label>
        </div>
      </fieldset>
      <Trouble problem={offer.problem} />
    </>
  );
}
