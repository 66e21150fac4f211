const MARKUP = /<([^<>|]+)(?:\|([^<>]*))?>/g;
const MAX_LOOKUPS = 20;

function unescapeText(text: string): string {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

function readable(target: string, label: string | undefined, name: string | undefined): string {
  const id = target.slice(1);
  if (target.startsWith("@")) return `@${name ?? (label || id)}`;
  if (target.startsWith("#")) return name ?? `#${label || id}`;
  if (target.startsWith("!")) return label || `@${id}`;
  // Slack links what looks like an address, and keeps what was typed as the label.
  const wasTyped = label === target || label === target.replace(/^(https?:\/\/|mailto:|tel:)/, "");
  return label && wasTyped ? label : label ? `${label} (${target})` : target;
}

/** A message as its writer saw it. `nameOf` gets targets such as `@U01` and `#C01`. */
export async function toPlainText(
  text: string,
  nameOf: (target: string) => Promise<string | undefined>,
): Promise<string> {
  const targets = new Set(text.match(/(?<=<)[@#]\w+(?=\|?>)/g));
  const lookups = [...targets]
    .slice(0, MAX_LOOKUPS)
    .map(async (target) => [target, await nameOf(target)] as const);
  const names = new Map(await Promise.all(lookups));
  return unescapeText(text.replace(MARKUP, (_, target, label) => readable(target, label, names.get(target))));
}
