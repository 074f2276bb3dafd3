import { useState } from "preact/hooks";
import { call } from "../api";
import { useSession } from "../hooks";
import type { Command } from "../types";
import { Chat } from "./Chat";
import { FetchedDiff } from "./Diff";
import { EventLog } from "./EventLog";
import { Files } from "./Files";
import { Header } from "./Header";
import { Empty, Trouble } from "./parts";
import { RequestCard } from "./RequestCard";
import { TaskPane } from "./TaskPane";
import { Timeline } from "./Timeline";
import { Tree } from "./Tree";

const TABS = ["Chat", "Tree", "Timeline", "Changes", "Events", "Files"] as const;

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
  // All that can change what stands: a task that has merged, a turn, an undo, or an edit by the user.
  const merged = tasks.filter((task) => task.status === "passed").length;
  const version = `${merged} ${session.turns.map((turn) => turn.version)} ${session.status} ${session.outdated}`;
  const canAmend = !session.chat && (session.here || session.status !== "running");
  const canSteer = canAmend || (session.here && tasks.some((task) => task.status === "running"));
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
              version={version}
              send={canSteer ? send : undefined}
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
        {tab === "Changes" && (
          <div class="scroll">
            <FetchedDiff path={`${base}/diff`} version={version} ifNone="No change stands." />
          </div>
        )}
        {tab === "Events" && <EventLog events={history.events} />}
        {tab === "Files" && <Files version={version} />}
      </div>
    </div>
  );
}
