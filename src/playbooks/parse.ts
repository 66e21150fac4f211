import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { messageOf, UserError } from "../base/errors.ts";
import { decodeText } from "../text/encoding.ts";
import { oneLine, withLineFeeds } from "../text/strings.ts";
import { cleanPath } from "../workspace/paths.ts";

const KINDS = ["file", "run", "confirm"] as const;

/** With no profiles, a phase or a gate applies to every run. */
export interface PhaseGate {
  kind: (typeof KINDS)[number];
  value: string;
  profiles: string[];
}

export interface Phase {
  name: string;
  instructions: string;
  gates: PhaseGate[];
  profiles: string[];
}

/** The profile of a run that names none. */
export const STANDARD = "standard";
const MOST = { bytes: 64_000, phases: 50, gates: 20 };

const SYNTAX_ADVICE: Record<string, string> = {
  TAB_AS_INDENT: "indent with spaces, not tabs",
  DUPLICATE_KEY: "this name is set twice. Keep one, or start a new item with a dash",
  MULTIPLE_DOCS: "a second document starts here. Remove the --- line",
};

/** Throws a UserError that names the line and the fix. It walks the YAML's nodes, since they know their lines. */
export function parsePlaybook(bytes: Uint8Array, path: string): Phase[] {
  if (bytes.length > MOST.bytes)
    throw new UserError(`${path} is larger than 64 KB. Move long instructions to files beside it.`);
  const source = withLineFeeds(decodeText(bytes)).replace(
    /^[ \u00a0]*(?:-[ \u00a0]+)?(?:\w+:[ \u00a0]*)?/gm,
    (start) => start.replaceAll("\u00a0", " "),
  );
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { schema: "failsafe", prettyErrors: false, lineCounter });
  const failAt = (offset: number, advice: string): never => {
    throw new UserError(`${path}, line ${lineCounter.linePos(offset).line}: ${advice}.`);
  };
  const fail: Fail = (node, advice) => failAt((isNode(node) && node.range?.[0]) || 0, advice);

  if (source.startsWith("```")) failAt(0, "remove the lines of ```");
  const [error] = document.errors;
  if (error)
    failAt(
      error.pos[0],
      SYNTAX_ADVICE[error.code] ??
        `${error.message}. Check the indentation, and quote a value that holds a colon or starts with a symbol`,
    );
  visit(document, {
    // YAML would drop the ! of `run: ! grep …`, and so turn the gate round.
    Node(_, node) {
      if (node.tag) fail(node, "a value that starts with ! needs quotes");
    },
    Alias: (_, node) => fail(node, "aliases are not read. Write the value out, or quote it"),
  });
  return readPhases(document.contents, fail);
}

type Fail = (node: unknown, advice: string) => never;

function readPhases(root: unknown, fail: Fail): Phase[] {
  function phaseOf(node: unknown): Phase {
    const fields = fieldsOf(node, "a phase", ["name", "instructions", "gates", "profiles"]);
    const needed = (name: string): string =>
      fields.has(name) ? textOf(fields.get(name), name) : fail(node, `this phase needs \`${name}:\``);
    return {
      name: oneLine(needed("name"), 80),
      instructions: needed("instructions"),
      gates: listOf(fields.get("gates"), "gates", MOST.gates).map(gateOf),
      profiles: profilesOf(fields.get("profiles")),
    };
  }

  function gateOf(node: unknown): PhaseGate {
    const fields = fieldsOf(node, "a gate", [...KINDS, "profiles"]);
    const [kind, second] = KINDS.filter((name) => fields.has(name));
    if (!kind || second) fail(node, "a gate is one of file, run or confirm. Give each its own dash");
    let value = textOf(fields.get(kind), kind);
    try {
      if (kind === "file") value = cleanPath(value);
    } catch (error) {
      fail(fields.get(kind), messageOf(error).replace(/\.$/, ""));
    }
    return { kind, value, profiles: profilesOf(fields.get("profiles")) };
  }

  function profilesOf(node: unknown): string[] {
    if (isBlank(node)) return [];
    return (isSeq(node) ? node.items : [node])
      .flatMap((item) => textOf(item, "a profile").split(","))
      .map((name) => name.trim().toLowerCase())
      .filter(Boolean);
  }

  function fieldsOf(node: unknown, what: string, names: readonly string[]): Map<string, unknown> {
    const choice = names.join(", ");
    if (!isMap(node)) fail(node, `${what} holds \`name: value\` lines, from: ${choice}`);
    const fields = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      const name = String(key).toLowerCase();
      if (!names.includes(name))
        fail(key, `${what} has no ${oneLine(name, 40)}. Check its indentation, or use one of: ${choice}`);
      if (fields.has(name)) fail(key, `${name} is set twice. Keep one`);
      fields.set(name, value ?? fail(key, `${name} needs a colon and a value`));
    }
    return fields;
  }

  function listOf(node: unknown, name: string, most: number): unknown[] {
    if (isBlank(node)) return [];
    if (!isSeq(node)) fail(node, `${name} must be a list. Start each item with a dash and a space`);
    if (node.items.length > most) fail(node, `there are more than ${most} ${name}. Join some`);
    return node.items;
  }

  function textOf(node: unknown, name: string): string {
    if (!isScalar(node)) fail(node, `${name} must be text. Put it in quotes`);
    const text = String(node.value ?? "").trim();
    if (!text) fail(node, `${name} is empty. Fill it in`);
    if (node.type !== "PLAIN") return text;
    if (/^[“‘„]/.test(text)) fail(node, `${name} has curly quotes. Use straight ones (")`);
    if (/^\S/.test(node.comment ?? "")) fail(node, `${name} would end at its #. Put it in quotes`);
    return text;
  }

  const fields = fieldsOf(root, "a playbook", ["phases", "name", "description"]);
  const nodes = listOf(fields.get("phases"), "phases", MOST.phases);
  if (nodes.length === 0) fail(root, "there are no phases. List them under `phases:`");
  const names = new Set<string>();
  return nodes.map((node) => {
    const phase = phaseOf(node);
    if (names.has(phase.name.toLowerCase())) fail(node, `two phases are named ${phase.name}. Rename one`);
    names.add(phase.name.toLowerCase());
    return phase;
  });
}

function isBlank(node: unknown): boolean {
  return node === undefined || (isScalar(node) && !node.value);
}

/** The phases and gates that a run with this profile goes through. */
export function forProfile(phases: Phase[], profile: string): Phase[] {
  const named = phases.flatMap((phase) => [phase, ...phase.gates]).flatMap(({ profiles }) => profiles);
  const known = [...new Set([STANDARD, ...named])];
  const applies = ({ profiles }: Phase | PhaseGate): boolean =>
    profiles.length === 0 || profiles.includes(profile);
  if (!known.includes(profile))
    throw new UserError(`There is no profile ${oneLine(profile, 60)}. Choose from: ${known.join(", ")}.`);
  const chosen = phases.filter(applies).map((phase) => ({ ...phase, gates: phase.gates.filter(applies) }));
  if (chosen.length === 0) throw new UserError(`Name a profile: ${known.slice(1).join(", ")}.`);
  return chosen;
}
