import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { connection, lastNotice, type Connection } from "../api/connection";
import { JobPage } from "../job/job_page";
import { JobsPage } from "../jobs/jobs_page";
import { link, route, type Route } from "../route";
import { QuestionDialog } from "../sites/question_dialog";
import { SitesPage } from "../sites/sites_page";
import { useStore } from "../store";
import { DropTarget, startSubmission } from "../submit/drop_target";
import { ActionFailure, IconButton } from "../ui/action";
import { Icon } from "../ui/icon";
import { Banner, Command, Empty } from "../ui/notices";
import { theme, toggleTheme } from "../ui/theme";
import { ShortcutHelp, useShortcuts } from "./shortcuts";

const CONNECTION_WORDS: Record<Connection, string> = {
  connecting: "Connecting",
  live: "Live",
  gone: "Offline",
  logged_out: "Logged out",
};

function Page({ path: [section, id, tab], query }: Route): VNode {
  if (section === "sites") return <SitesPage />;
  if (section === "jobs" && id) return <JobPage key={id} id={id} tab={tab} query={query} />;
  return <JobsPage query={query} />;
}

/** The number shows on the browser's tab too, for those who leave it in the background. */
function ActiveJobs(): VNode | null {
  const active = useStore(lastNotice).active_jobs;
  const isShown = useStore(connection) === "live" && active > 0;
  useEffect(() => {
    document.title = isShown ? `(${active}) gpurun` : "gpurun";
  }, [isShown, active]);
  return isShown ? <span class="count">{active}</span> : null;
}

function Header({ section, state }: { section?: string; state: Connection }): VNode {
  const [showsHelp, setShowsHelp] = useState(false);
  const isDark = useStore(theme) === "dark";
  const atSites = section === "sites";
  return (
    <header class="top">
      <a class="brand" href={link("jobs")} aria-label="gpurun">
        <Icon name="terminal" />
        <span>gpurun</span>
      </a>
      <nav aria-label="Sections">
        <a href={link("jobs")} aria-current={!atSites && "page"} aria-keyshortcuts="g">
          Jobs <ActiveJobs />
        </a>
        <a href={link("sites")} aria-current={atSites && "page"} aria-keyshortcuts="s">
          Sites
        </a>
      </nav>
      <span class={`connection ${state}`} role="status">
        <span>{CONNECTION_WORDS[state]}</span>
      </span>
      <IconButton icon="keyboard" label="Keys" shortcut="?" onClick={() => setShowsHelp(true)} />
      <IconButton
        icon={isDark ? "sun" : "moon"}
        label={isDark ? "Light theme" : "Dark theme"}
        shortcut="t"
        onClick={toggleTheme}
      />
      <button
        type="button"
        class="button primary"
        aria-keyshortcuts="n"
        disabled={state !== "live"}
        onClick={startSubmission}
      >
        <Icon name="upload" />
        Submit
      </button>
      {showsHelp && <ShortcutHelp onClose={() => setShowsHelp(false)} />}
    </header>
  );
}

function LoggedOut(): VNode {
  return (
    <Empty icon="key" title="Log in from your terminal">
      <p>An address logs in only once, and a login lasts until the gateway stops.</p>
      <Command>gpurun dashboard</Command>
    </Empty>
  );
}

export function App(): VNode {
  const place = useStore(route);
  const state = useStore(connection);
  useShortcuts();
  return (
    <>
      <Header section={place.path[0]} state={state} />
      <main class={state}>
        {state === "gone" && (
          <Banner tone="bad">
            <strong>The gateway is gone.</strong> Jobs go on at their sites, and this is what was
            last known of them. To get back, run <code>gpurun dashboard</code>
          </Banner>
        )}
        {state === "logged_out" ? <LoggedOut /> : <Page {...place} />}
      </main>
      {state !== "logged_out" && <DropTarget />}
      <QuestionDialog />
      <ActionFailure />
    </>
  );
}
