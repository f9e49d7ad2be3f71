// The page's state lives in the address's fragment, so that links, reloading and Back all work.
import { queryString, type Parameters } from "./api/client";
import { Store } from "./store";

export interface Route {
  path: string[];
  query: URLSearchParams;
}

function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query) };
}

export const route = new Store(currentRoute());
addEventListener("hashchange", () => route.set(currentRoute()));

export function link(path: string, query: Parameters = {}): string {
  return `#/${path}${queryString(query)}`;
}

/** Leaves no entry in the history. */
export function replaceRoute(target: string): void {
  history.replaceState(null, "", target);
  route.set(currentRoute());
}
