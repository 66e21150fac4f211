import { localTime } from "../base/time.ts";
import { literal, oneLine } from "../text/strings.ts";
import type { Check } from "./checks.ts";
import type { PhaseGate } from "./parse.ts";
import { type JournalEntry, type PlaybookRun, phaseOf, placeOf, withFolders } from "./runs.ts";

// Everything here but the report is plain text, which is escaped on its way to a chat.

const ENTRIES_IN_STATUS = 8;

function gateLine(run: PlaybookRun, { kind, value }: PhaseGate): string {
  return `${kind}: ${oneLine(withFolders(value, run), 300)}`;
}

export function checkLines(run: PlaybookRun, checks: Check[]): string {
  return checks
    .map(({ gate, fault }) => (fault ? `✗ ${gateLine(run, gate)} (${fault})` : `✓ ${gateLine(run, gate)}`))
    .join("\n");
}

export function describePhase(run: PlaybookRun, checks?: Check[]): string {
  const { instructions, gates } = phaseOf(run);
  const lines = checks ? checkLines(run, checks) : gates.map((gate) => `• ${gateLine(run, gate)}`).join("\n");
  return `${placeOf(run)}\n${withFolders(instructions, run)}\n\nGates:\n${lines || "none"}`;
}

function entryLine(run: PlaybookRun, entry: JournalEntry, zone: string | undefined): string {
  const { at, phase, kind, who, text } = entry;
  return `${localTime(at, zone)}, ${run.phases[phase]?.name}: ${kind} by ${who}${text && `. ${text}`}`;
}

export function describeJournal(run: PlaybookRun, journal: JournalEntry[], zone: string | undefined): string {
  const lines = journal.slice(-ENTRIES_IN_STATUS).map((entry) => oneLine(entryLine(run, entry, zone), 400));
  const earlier = journal.length - lines.length;
  return `Journal${earlier > 0 ? ` (after ${earlier} more)` : ""}:\n${lines.join("\n")}`;
}

/** Markdown, written by code from the journal alone. */
export function handOffReport(run: PlaybookRun, journal: JournalEntry[], zone: string | undefined): string {
  const item = (text: string): string => `- ${literal(text.replace(/\s+/g, " ").trim())}`;
  const phases = run.phases.map(({ name }, index) => {
    const exit = journal.findLast(
      ({ phase, kind }) => phase === index && ["passed", "forced"].includes(kind),
    );
    const confirmations = journal.filter(({ kind, stay }) => kind === "confirmed" && stay === exit?.stay);
    const lines = [
      ...(exit ? [`${exit.kind} by ${exit.who}, ${localTime(exit.at, zone)}`, ...exit.text.split("\n")] : []),
      ...confirmations.map(({ who, at, text }) => `confirmed by ${who}, ${localTime(at, zone)}: ${text}`),
    ];
    const text = `## ${index + 1}. ${literal(name)}\n\n${lines.filter(Boolean).map(item).join("\n")}`;
    return { name, text, isForced: exit?.kind === "forced" };
  });
  const forced = phases.filter(({ isForced }) => isForced).map(({ name }) => name);
  const facts = [
    `Profile: ${run.profile}`,
    `Files: ${run.runFolder}`,
    `Forced phases: ${forced.join(", ") || "none"}`,
  ];
  return `${[
    `# Hand-off: ${literal(run.name)}`,
    facts.map(item).join("\n"),
    ...phases.map(({ text }) => text),
    "## Journal",
    journal.map((entry) => item(entryLine(run, entry, zone))).join("\n"),
  ].join("\n\n")}\n`;
}
