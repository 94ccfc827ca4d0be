import "@xyflow/react/dist/style.css";
import "./style/base.css";
import "./style/canvas.css";
import "./style/views.css";

import { useEffect, useState, type FormEvent, type ReactElement } from "react";
import { createRoot } from "react-dom/client";

import { call, followOtherTabs, hasToken, messageOf, signedOut, signIn } from "./api";
import { SessionContext } from "./hooks";
import { Shell } from "./shell";
import { followTheme } from "./theme";
import type { Session } from "./types";

/** The session that a link or an earlier visit gives, if any. */
async function resume(): Promise<Session | undefined> {
  const code = /^#link=(\w+)$/.exec(location.hash)?.[1];
  if (!code) return hasToken() ? call<Session>("GET", "session") : undefined;
  history.replaceState(null, "", location.pathname);
  return signIn("", code);
}

function App(): ReactElement | null {
  const [state, setState] = useState<{ session?: Session; error?: string }>();
  const [login, setLogin] = useState({ name: "", secret: "" });
  const follow = (attempt: Promise<Session | undefined>): void =>
    void attempt.then(
      (session) => setState({ session }),
      (error: unknown) => setState({ error: messageOf(error) }),
    );
  useEffect(() => {
    follow(resume());
    window.addEventListener(signedOut, () => setState(undefined));
    window.addEventListener("hashchange", () => location.hash.startsWith("#link=") && location.reload());
  }, []);
  const session = state?.session;
  useEffect(() => session && followOtherTabs(session), [session]);
  if (!state) return null;
  if (state.session)
    return (
      <SessionContext value={state.session}>
        <Shell />
      </SessionContext>
    );

  const submit = (event: FormEvent): void => {
    event.preventDefault();
    follow(signIn(login.name.trim(), login.secret));
    setLogin({ ...login, secret: "" });
  };
  return (
    <form className="card sign-in" onSubmit={submit}>
      <h1 className="brand">
        <img src="icon.svg" alt="" /> Sluice
      </h1>
      <p className="summary">
        Run <code>sluice open</code> beside the flow for a link that signs you in, or:
      </p>
      <label className="field">
        <span>Name</span>
        <input
          autoComplete="username"
          placeholder="not needed with a token"
          autoFocus
          value={login.name}
          onChange={(event) => setLogin({ ...login, name: event.target.value })}
        />
      </label>
      <label className="field">
        <span>Password or token</span>
        <input
          type="password"
          autoComplete="current-password"
          required
          value={login.secret}
          onChange={(event) => setLogin({ ...login, secret: event.target.value })}
        />
      </label>
      {state.error && (
        <p role="alert" className="notice error">
          {state.error}
        </p>
      )}
      <button className="primary">Sign in</button>
    </form>
  );
}

followTheme();
const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);
