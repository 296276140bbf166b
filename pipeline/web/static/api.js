// Requests to facesieve. Addresses are relative, so that a proxy may serve the page under a path.

const TIMEOUT_MS = 15_000;

// A list gives its name once for each item, and an empty value not at all.
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  return new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
}

export const address = (path, values = {}) => `api/${path}?${query(values)}`;

export class Refusal extends Error {}

export async function get(path, values) {
  const response = await fetch(address(path, values), { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) location.reload(); // the token has changed: back to the form
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}
