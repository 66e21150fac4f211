const FRONT_MATTER = /^(\s*-{3,}[^\S\n]*\n)((?:.*?\n)??)((?:-{3,}|\.{3})[^\S\n]*(?:\n|$))/s;

/** `yaml` is the whole lines between the two `---` lines at the start of a text, if it has those. */
export function splitFrontMatter(text: string): { yaml?: string; body: string } {
  const [whole = "", , yaml] = FRONT_MATTER.exec(text) ?? [];
  return { yaml, body: text.slice(whole.length) };
}

/** Leaves the rest of the text as it is. */
export function editFrontMatter(text: string, edit: (yaml: string) => string): string {
  return text.replace(FRONT_MATTER, (_, opening, yaml, closing) => opening + edit(yaml) + closing);
}
