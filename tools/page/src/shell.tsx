import { useContext, useEffect, useState, type ReactElement } from "react";

import { signOut } from "./api";
import { Canvas } from "./canvas/canvas";
import { textOf } from "./flow/document";
import { useDraft } from "./flow/draft";
import { grouped } from "./format";
import { linkTo, SessionContext, useApi, useHasRole, useRoute } from "./hooks";
import { followLive, refreshLive, useLive } from "./live";
import { Action } from "./parts/controls";
import { ThisNodeOnly, useThisNode } from "./parts/nodes";
import { toggleTheme } from "./theme";
import type { RunningFlow } from "./types";
import { Changes } from "./views/changes";
import { Bulletins, DeadLetters } from "./views/failures";
import { Nodes } from "./views/nodes";
import { Provenance } from "./views/provenance";
import { System } from "./views/system";
import { Waiting } from "./views/waiting";

function HealthBadge(): ReactElement {
  const { troubles, remaining } = useLive((live) => ({
    troubles: live.troubles,
    remaining: (live.cluster?.totals ?? live.statistics)?.remaining ?? 0,
  }));
  return (
    <span className="pulse">
      <span>
        <b>{grouped(remaining)}</b> in the flow
      </span>
      <span role="status" className={troubles.length > 0 ? "tag error" : "tag good"} title={troubles.join("\n")}>
        {troubles[0] ?? "healthy"}
      </span>
    </span>
  );
}

function Views({ flow, refresh }: { flow: RunningFlow; refresh: () => void }): ReactElement {
  const draft = useDraft(flow);
  const { view } = useRoute();
  const session = useContext(SessionContext);
  const [isOperator, isAdmin] = [useHasRole("operator"), useHasRole("admin")];
  const node = useThisNode();
  const onChanged = (): void => {
    refresh();
    void refreshLive();
  };
  const all: [string, string, ReactElement | false][] = [
    ["canvas", "Canvas", <Canvas {...{ flow, draft, onChanged }} />],
    ["nodes", "Nodes", node !== undefined && <Nodes />],
    ["waiting", "Waiting", isOperator && <Waiting />],
    ["provenance", "Provenance", isOperator && <Provenance />],
    ["dead-letters", "Dead letters", isOperator && <DeadLetters />],
    ["bulletins", "Bulletins", <Bulletins />],
    ["changes", "Changes", isAdmin && <Changes running={flow.version} />],
    ["system", "System", <System />],
  ];
  const views = all.filter(([, , element]) => element);
  const shown = views.find(([name]) => name === view) ?? views[0];
  return (
    <>
      <header className="top">
        <span className="brand">
          <img src="icon.svg" alt="" /> Sluice
        </span>
        <nav aria-label="Views">
          {views.map((it) => (
            <a key={it[0]} href={linkTo(it[0])} aria-current={it === shown ? "page" : undefined}>
              {it[1]}
            </a>
          ))}
        </nav>
        <HealthBadge />
        <button className="quiet" aria-label="Light or dark" title="Light or dark" onClick={toggleTheme}>
          ◐
        </button>
        <span className="who" title={session.role}>
          {node === undefined ? session.user : `${session.user} on ${node}`}
        </span>
        <Action className="quiet" run={signOut}>
          Sign out
        </Action>
      </header>
      {shown?.[0] === "changes" ? (
        <ThisNodeOnly>A restore reaches every node. These records are of the node</ThisNodeOnly>
      ) : (
        shown?.[0] !== "canvas" &&
        shown?.[0] !== "nodes" && <ThisNodeOnly>This view and its buttons concern the node</ThisNodeOnly>
      )}
      {shown?.[2]}
    </>
  );
}

export function Shell(): ReactElement {
  useEffect(followLive, []);
  const { answer, error, refresh } = useApi<RunningFlow>("flow", {}, 10_000);
  // The last flow that was fetched stays through an outage, and so does the draft.
  const [flow, setFlow] = useState<RunningFlow>();
  if (answer && (answer.version !== flow?.version || answer.file_has_changed !== flow.file_has_changed))
    setFlow(answer);

  const version = useLive((live) => live.statistics?.version);
  const isBehind = flow !== undefined && version !== undefined && version !== flow.version;
  useEffect(() => {
    if (isBehind) refresh();
  }, [isBehind, version, refresh]);
  useEffect(() => {
    if (flow) document.title = `${textOf(flow.document.name) || flow.file} · Sluice`;
  }, [flow]);
  return flow ? <Views {...{ flow, refresh }} /> : <p className="empty">{error ?? "Loading…"}</p>;
}
