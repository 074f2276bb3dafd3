import type { Summary } from "../types";
import { Mark } from "./parts";

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

const when = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export function Sidebar({ sessions, current }: { sessions?: Summary[]; current: string }) {
  return (
    <aside class="sidebar">
      <div class="brand">
        <img src="/icon.svg" alt="" width="26" height="26" />
        <b>divvy</b>
        <button type="button" class="quiet" id="theme" onClick={switchTheme} aria-label="Switch between light and dark">
          ◐
        </button>
      </div>
      <button type="button" onClick={() => location.assign("#")}>
        New session
      </button>
      <nav aria-label="Sessions">
        {sessions?.map(({ session, status, goal, started }) => (
          <a key={session} href={`#${session}`} aria-current={session === current ? "page" : undefined}>
            <Mark status={status} />
            <span class="clipped">{goal}</span>
            <small>
              {status} · {when.format(started)}
            </small>
          </a>
        ))}
        {sessions?.length === 0 && <small>Sessions will be listed here.</small>}
      </nav>
    </aside>
  );
}
