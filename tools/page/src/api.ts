import type { Json, Problem, Session } from "./types";

export type Query = Record<string, string | number | boolean | null | undefined>;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

// Not a cookie, which the browser would also send to every other port of this host.
const tokenKey = "sluice.token";
export const signedOut = "sluice-signed-out";

export const hasToken = (): boolean => localStorage.getItem(tokenKey) !== null;

export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return given.length === 0
    ? ""
    : "?" + new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

async function checked(response: Response): Promise<Response> {
  if (response.ok) return response;
  const text = await response.text();
  if (response.status !== 422) throw new ApiError(response.status, text.trim());
  const errors = (JSON.parse(text) as { problems: Problem[] }).problems.filter((it) => it.severity === "error");
  throw new ApiError(response.status, errors.map((it) => it.message).join("\n"));
}

/** Reloads the page, so that the next user finds nothing of this session in memory or in the URL. */
function clearPage(): void {
  window.dispatchEvent(new Event(signedOut));
  history.replaceState(null, "", location.pathname);
  location.reload();
}

function forgetToken(): void {
  localStorage.removeItem(tokenKey);
  clearPage();
}

/** All tabs share the token, so another tab may sign this session out or another user in. Returns a function that stops. */
export function followOtherTabs(session: Session): () => void {
  const check = async (): Promise<void> => {
    const current = hasToken() ? await call<Session>("GET", "session") : undefined;
    if (current?.user !== session.user || current.role !== session.role) clearPage();
  };
  const onStorage = (event: StorageEvent): void => {
    if (event.key === tokenKey || event.key === null) check().catch(clearPage);
  };
  window.addEventListener("storage", onStorage);
  return () => window.removeEventListener("storage", onStorage);
}

export async function request(method: string, path: string, query: Query = {}, body?: Json): Promise<Response> {
  const response = await fetch("api/" + path + queryText(query), {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}`, "Content-Type": "application/json" },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  if (response.status === 401) forgetToken();
  return checked(response);
}

export async function call<Answer>(method: string, path: string, query?: Query, body?: Json): Promise<Answer> {
  return (await (await request(method, path, query, body)).json()) as Answer;
}

/** With no name, the secret is a token or a link's code. */
export async function signIn(name: string, secret: string): Promise<Session> {
  const login = btoa(String.fromCharCode(...new TextEncoder().encode(`${name}:${secret}`)));
  const headers = { Authorization: name === "" ? `Bearer ${encodeURIComponent(secret.trim())}` : `Basic ${login}` };
  const response = await checked(await fetch("api/session", { method: "POST", headers }));
  const session = (await response.json()) as Session & { token: string };
  localStorage.setItem(tokenKey, session.token);
  return session;
}

export async function signOut(): Promise<void> {
  await request("DELETE", "session").finally(forgetToken);
}

export function messageOf(error: unknown): string {
  return error instanceof ApiError ? error.message : "The flow does not answer.";
}
