import { render } from "preact";
import { useApi, useHash, useTicks } from "./hooks";
import "./styles/base.css";
import "./styles/chat.css";
import "./styles/layout.css";
import "./styles/tree.css";
import "./styles/views.css";
import type { Summary } from "./types";
import { NewSession } from "./views/NewSession";
import { SessionPage } from "./views/SessionPage";
import { Sidebar } from "./views/Sidebar";

const LIST_REFRESH_MS = 2000;

function App() {
  const id = useHash();
  const sessions = useApi<Summary[]>("/sessions", `${id} ${useTicks(LIST_REFRESH_MS)}`);
  return (
    <>
      <Sidebar sessions={sessions.data} current={id} />
      <main>{id ? <SessionPage key={id} id={id} /> : <NewSession />}</main>
    </>
  );
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
render(<App />, document.body);
