// Calls to the server, and what it said about itself at sign-in.

export const session = { signed_in: false };

export async function call(method, path, body, { signal, key } = {}) {
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  if (session.csrf_token) headers["X-CSRF-Token"] = session.csrf_token;
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401 && session.signed_in) dispatchEvent(new Event("signed-out"));
  throw new Error(answer.error?.message ?? answer.detail ?? `The server answered ${response.status}.`);
}

export const get = (path, params = {}) => call("GET", `${path}?${queryString(params)}`);
export const post = (path, body, options) => call("POST", path, body, options);

export function queryString(params) {
  return String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
}

export const allKeys = async () =>
  (await get("/key/list", { return_full_object: true, size: 1_000_000 })).keys;
export const allTeams = () => get("/team/list");
export const allGuardrails = async () => (await get("/v2/guardrails/list")).guardrails;
