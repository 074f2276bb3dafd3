import { createParser } from "eventsource-parser";
import type { Event, Problem } from "./types";

const RETRY_MS = 700;
const UNREACHABLE: Problem = {
  cause: "divvy does not answer",
  mend: "start it again, and open the address that it prints",
};

/** The token moves from the address bar to the storage that this address's tabs share. */
function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
}

takeToken();

/** Read anew each time, so that an open tab gains from another that has the token of a later start. */
const headers = () => ({
  authorization: `Bearer ${localStorage.getItem("token")}`,
  "content-type": "application/json",
});

/** A body makes it a POST. It rejects with a `Problem`. */
export async function call<T>(path: string, body?: unknown): Promise<T> {
  const sent = body === undefined ? {} : { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`/api${path}`, { headers: headers(), ...sent }).catch(() => Promise.reject(UNREACHABLE));
  const json = await response.json().catch(() => Promise.reject(UNREACHABLE));
  return response.ok ? json : Promise.reject(json);
}

/** Gives a session's events in batches until `signal` aborts. A stream that drops goes on from its last event. */
export async function follow(
  id: string,
  signal: AbortSignal,
  take: (events: Event[]) => void,
  setConnected: (is: boolean) => void,
) {
  let after = "0";
  while (!signal.aborted) {
    const batch: Event[] = [];
    const parser = createParser({
      onEvent(message) {
        after = message.id ?? after;
        batch.push(JSON.parse(message.data));
      },
    });
    try {
      const response = await fetch(`/api/sessions/${encodeURIComponent(id)}/events?after=${after}`, {
        headers: headers(),
        signal,
      });
      const reader = response.ok ? response.body?.pipeThrough(new TextDecoderStream()).getReader() : undefined;
      setConnected(response.ok);
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        parser.feed(chunk.value);
        take(batch.splice(0));
      }
    } catch {
      // Any end is met alike, below.
    }
    setConnected(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
