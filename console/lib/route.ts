import { useEffect, useState } from "preact/hooks";

/** The address after `#/`, such as `memory?space=telegram-1001&path=MEMORY.md`. */
export interface Route {
  page: string;
  params: Record<string, string | undefined>;
}

function currentRoute(): Route {
  const [, page = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryOf(params: Record<string, unknown>): string {
  const given = Object.entries(params).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** A link stays in the space that is open, unless it names another. */
export function linkTo(page: string, params: Route["params"] = {}): string {
  return `#/${page}${queryOf({ space: currentRoute().params.space, ...params })}`;
}

export function go(page: string, params?: Route["params"]): void {
  location.hash = linkTo(page, params);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
