import { useState } from "preact/hooks";

/** State that outlives a change of page, a reload and an ended login, for as long as the tab is open. */
export function useDraft<Draft>(name: string): [Draft | undefined, (draft: Draft | undefined) => void] {
  const key = `mull-draft ${name}`;
  const [draft, setDraft] = useState<Draft | undefined>(
    () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined,
  );
  function keep(next: Draft | undefined): void {
    setDraft(next);
    sessionStorage.removeItem(key);
    try {
      if (next) sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // A draft past the browser's quota lasts only while its page is open.
    }
  }
  return [draft, keep];
}
