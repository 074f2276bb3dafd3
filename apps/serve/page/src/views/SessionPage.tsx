import { useState } from "preact/hooks";
import { call } from "../api";
import { useApi, useSession } from "../hooks";
import type { Command } from "../types";
import { Chat } from "./Chat";
import { EventLog } from "./EventLog";
import { Files } from "./Files";
import { Header } from "./Header";
import { Diff, Empty, Trouble } from "./parts";
import { RequestCard } from "./RequestCard";
import { TaskPane } from "./TaskPane";
import { Timeline } from "./Timeline";
import { Tree } from "./Tree";

const TABS = ["Chat", "Tree", "Timeline", "Changes", "Events", "Files"] as const;

function Changes({ base, version }: { base: string; version: string }) {
  const { data, problem } = useApi<{ diff: string }>(`${base}/diff`, version);
  if (!data) return <Trouble problem={problem} />;
  return <div class="scroll">{data.diff ? <Diff patch={data.diff} /> : <Empty>No work has merged yet.</Empty>}</div>;
}

export function SessionPage({ id }: { id: string }) {
  const { data: session, problem, history, isConnected } = useSession(id);
  const [chosenTab, setTab] = useState<(typeof TABS)[number]>();
  const [picked, setPicked] = useState<string>();
  if (!session) return problem ? <Trouble problem={problem} /> : <Empty>Loading…</Empty>;
  const base = `/sessions/${encodeURIComponent(id)}`;
  const send = (command: Command) => call(`${base}/commands`, command);
  const { tasks } = session;
  const row = tasks.find((task) => task.id === picked) ?? tasks.find((task) => task.status === "running") ?? tasks[0];
  const tab = chosenTab ?? (session.chat ? "Chat" : "Tree");
  const merged = tasks.filter((task) => task.status === "passed").length;
  // While it runs, files change only as work merges. Later, with an undo or the user's own edits.
  const version = session.status === "running" && !session.chat ? `${merged}` : `${session.seq} ${session.verdict}`;
  const isReviewed = session.requests.some((request) => request.topic === "plan");
  const canAmend = !session.chat && !isReviewed && (session.here || session.status !== "running");
  return (
    <div class="session">
      <Header session={session} base={base} send={send} canAmend={canAmend} />
      {!isConnected && (
        <p class="notice" role="status" id="disconnected">
          The connection is lost, and is being tried again. If divvy has stopped, start it and open the address that it
          prints.
        </p>
      )}
      <div class="requests" aria-live="polite">
        {session.requests.map((request) => (
          <RequestCard key={request.request} request={request} session={session} send={send} />
        ))}
      </div>
      <div class="tabs" role="tablist">
        {TABS.filter((name) => name !== "Chat" || session.chat).map((name) => (
          <button
            key={name}
            id={`tab-${name}`}
            type="button"
            role="tab"
            aria-selected={name === tab}
            onClick={() => setTab(name)}
          >
            {name}
          </button>
        ))}
      </div>
      <div class="panel" role="tabpanel" aria-labelledby={`tab-${tab}`}>
        {tab === "Chat" && <Chat base={base} session={session} history={history} send={send} />}
        {tab === "Tree" && row && (
          <div class="split">
            <Tree tasks={tasks} history={history} chosen={row} choose={setPicked} />
            <TaskPane
              key={row.id}
              base={base}
              row={row}
              history={history}
              clauses={session.clauses}
              send={canAmend ? send : undefined}
            />
          </div>
        )}
        {tab === "Timeline" && (
          <Timeline
            session={session}
            history={history}
            open={(node) => {
              setPicked(node);
              setTab("Tree");
            }}
          />
        )}
        {tab === "Changes" && <Changes base={base} version={version} />}
        {tab === "Events" && <EventLog events={history.events} />}
        {tab === "Files" && <Files version={version} />}
      </div>
    </div>
  );
}
