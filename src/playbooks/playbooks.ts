import type { Actor } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/id.ts";
import { timeZoneOf } from "../chat/accounts.ts";
import type { Conversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { Db, Tx } from "../store/store.ts";
import { literal, oneLine } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";
import { type Check, type CheckGates, digestOf, gateChecker } from "./checks.ts";
import { checkLines, describeJournal, describePhase, handOffReport } from "./describe.ts";
import { isPlaybookFile } from "./gate.ts";
import { forProfile, parsePlaybook, STANDARD } from "./parse.ts";
import {
  type JournalEntry,
  journalOf,
  openRuns,
  type Plan,
  type PlaybookRun,
  phaseOf,
  placeOf,
  withFolders,
} from "./runs.ts";

type Parts = Uses<"settings" | "log" | "store" | "workspace" | "outbox">;

export type FindSkill = (draft: Draft, name: string) => { name: string; folder: string } | undefined;

export interface Caller {
  conversation: Conversation;
  actor: Actor;
  key: string;
  /** A command or a button, and not a model. */
  isPerson: boolean;
  signal?: AbortSignal;
  /** Joins the transaction that writes the journal. */
  onRecord?(db: Db, step: Step): Promise<void>;
}

/** One entry in the journal, and what it does to the run. */
export interface Step extends Pick<JournalEntry, "kind" | "text" | "answer"> {
  gate?: number;
  move?: Partial<Pick<PlaybookRun, "phase" | "state">>;
}

const MOST_OPEN = 10;
const LONGEST_TEXT = 2000;

/** What the tool, the command and the buttons do to runs. Each answers in plain text. Import it at first use. */
export class Playbooks {
  private readonly checkGates: CheckGates;
  private readonly core: Parts;
  private readonly findSkill: FindSkill;
  private readonly onStart: (conversation: string) => void;

  constructor(core: Parts, findSkill: FindSkill, onStart: (conversation: string) => void) {
    this.core = core;
    this.findSkill = findSkill;
    this.onStart = onStart;
    this.checkGates = gateChecker(core);
  }

  /** What this key was answered before a restart. */
  async answered(key: string): Promise<string | undefined> {
    const entries = this.core.store.db.selectFrom("playbook_journal").select("answer");
    return (await entries.where("key", "=", key).executeTakeFirst())?.answer;
  }

  open({ conversation }: Caller): Promise<PlaybookRun[]> {
    return openRuns(this.core.store.db, conversation.id);
  }

  /** The name may be left out while only one run is open. */
  async find(caller: Caller, name?: string): Promise<PlaybookRun> {
    const runs = await this.open(caller);
    const [run, second] = name ? runs.filter((open) => isNamed(open, name)) : runs;
    if (run && !second) return run;
    if (runs.length === 0)
      throw new UserError("No playbook is running in this chat. Start one by its skill's name.");
    throw new UserError(`Name one of the open runs: ${runs.map((open) => open.name).join(", ")}.`);
  }

  async start(caller: Caller, name = "", profile = ""): Promise<string> {
    const { workspace, store } = this.core;
    const { id: conversation, space } = caller.conversation;
    if (!name) throw new UserError("Name the skill whose playbook is to start.");
    workspace.createSpace(space);
    const draft = workspace.draft(space);
    const skill = this.findSkill(draft, name);
    if (!skill) throw new UserError(`There is no usable skill named ${oneLine(name, 80)}.`);
    const entry = draft.list(skill.folder).find((file) => !file.isFolder && isPlaybookFile(file.name));
    const file = entry && draft.read(`${skill.folder}/${entry.name}`);
    if (!file) throw new UserError(`The skill ${skill.name} has no playbook.yaml.`);

    const id = newId();
    const chosen = profile.trim().toLowerCase() || STANDARD;
    const plan: Plan = {
      phases: forProfile(parsePlaybook(file.bytes, `${skill.folder}/${entry.name}`), chosen),
      skillFolder: skill.folder,
      runFolder: `files/playbooks/${id.slice(0, 8)}`,
    };
    const row = {
      ...{ id, space, conversation, name: skill.name, profile: chosen, phase: 0, stay: 0 },
      content: JSON.stringify(plan),
      digest: digestOf(draft, skill.folder),
      state: "open" as const,
    };
    const run = { ...row, ...plan };
    const answer = `Started ${describePhase(run)}`;
    await store.write(async (tx) => {
      const open = await openRuns(tx.db, conversation);
      const same = open.find((other) => isNamed(other, skill.name));
      if (same)
        throw new UserError(`Already running: ${placeOf(same)}. A person can end it with /playbook cancel.`);
      if (open.length >= MOST_OPEN)
        throw new UserError(`This chat has ${MOST_OPEN} open runs. End one first.`);
      await tx.db.insertInto("playbook_runs").values(row).execute();
      await this.record(tx, caller, run, { kind: "started", text: "", answer });
    });
    this.onStart(conversation);
    return answer;
  }

  async status(caller: Caller, run: PlaybookRun): Promise<string> {
    const { db } = this.core.store;
    const phase = describePhase(run, await this.checkGates(run, caller.signal));
    return `${phase}\n\n${describeJournal(run, await journalOf(db, run), await this.zone(db, caller))}`;
  }

  /** `force` is a person's reason, perhaps empty, for going on whatever blocks. */
  async advance(caller: Caller, run: PlaybookRun, force?: string): Promise<string> {
    const checks = await this.checkGates(run, caller.signal);
    const blockers = checks.filter(({ fault }) => fault);
    if (blockers.length > 0 && (force === undefined || !caller.isPerson)) {
      const text = checkLines(run, blockers);
      const answer = `Blocked: ${placeOf(run)}\n${text}\nMend that and advance again. Only a person can go past it, with /playbook force.`;
      return this.take(caller, run, { kind: "blocked", text, answer }, (tx) =>
        this.ask(tx, caller, run, checks),
      );
    }
    const kind = blockers.length > 0 ? "forced" : "passed";
    const text = [force && `Reason: ${checked(force)}`, checkLines(run, checks)].filter(Boolean).join("\n");
    const left =
      kind === "forced"
        ? `${phaseOf(run).name} was forced by ${whoIs(caller)}, past:\n${checkLines(run, blockers)}`
        : `${phaseOf(run).name} passed.`;
    if (run.phase + 1 < run.phases.length) {
      const move = { phase: run.phase + 1 };
      const answer = `${left}\n\n${describePhase({ ...run, ...move })}`;
      return this.take(caller, run, { kind, text, move, answer });
    }
    const path = `${run.runFolder}/hand-off.md`;
    const answer = `${left}\n\n${run.name} is finished. Its hand-off report is ${path}, and was sent to the chat.`;
    const step: Step = { kind, text, answer, move: { state: "finished" } };
    return this.take(caller, run, step, (tx) => this.handOff(tx, caller, run, path));
  }

  async back(caller: Caller, run: PlaybookRun, why = ""): Promise<string> {
    if (run.phase === 0) throw new UserError(`${run.name} is in its first phase.`);
    const move = { phase: run.phase - 1 };
    const answer = `Went back. Confirmations from here on must be given again.\n\n${describePhase({ ...run, ...move })}`;
    return this.take(caller, run, { kind: "back", text: checked(why), answer, move });
  }

  async note(caller: Caller, run: PlaybookRun, text = ""): Promise<string> {
    if (!text.trim()) throw new UserError("A note needs text.");
    return this.take(caller, run, { kind: "note", text: checked(text), answer: `Noted in ${placeOf(run)}.` });
  }

  async cancel(caller: Caller, run: PlaybookRun, why = ""): Promise<string> {
    const answer = `Cancelled ${placeOf(run)}. Its files stay.`;
    return this.take(caller, run, {
      kind: "cancelled",
      text: checked(why),
      answer,
      move: { state: "cancelled" },
    });
  }

  async confirm(caller: Caller, run: PlaybookRun, gate: number): Promise<string> {
    const asked = phaseOf(run).gates[gate];
    if (asked?.kind !== "confirm") throw new UserError("That button no longer works.");
    const text = withFolders(asked.value, run);
    const answer = `Confirmed by ${whoIs(caller)}: ${text}`;
    return this.take(caller, run, { kind: "confirmed", gate, text, answer });
  }

  private async take(
    caller: Caller,
    run: PlaybookRun,
    step: Step,
    then?: (tx: Tx) => Promise<void>,
  ): Promise<string> {
    await this.core.store.write(async (tx) => {
      // Commands run beside the model, and gates take time, so the run may have moved since it was read.
      const { numUpdatedRows } = await tx.db
        .updateTable("playbook_runs")
        .set({ ...step.move, stay: run.stay + (step.move ? 1 : 0) })
        .where((eb) => eb.and({ id: run.id, stay: run.stay }))
        .executeTakeFirst();
      if (numUpdatedRows === 0n)
        throw new UserError(`${run.name} has moved on meanwhile. Look at its status.`);
      await this.record(tx, caller, run, step);
      await then?.(tx);
    });
    return step.answer;
  }

  private async record({ db }: Tx, caller: Caller, run: PlaybookRun, step: Step): Promise<void> {
    const { move: _, ...entry } = step;
    const { space, conversation, phase, stay } = run;
    await db
      .insertInto("playbook_journal")
      .values({
        ...{ ...entry, space, conversation, phase, stay },
        ...{ key: caller.key, run: run.id, who: whoIs(caller), at: Date.now() },
      })
      .execute();
    await caller.onRecord?.(db, step);
  }

  private async ask(tx: Tx, { conversation }: Caller, run: PlaybookRun, checks: Check[]): Promise<void> {
    for (const [index, { gate, fault }] of checks.entries()) {
      if (gate.kind !== "confirm" || !fault) continue;
      await this.core.outbox.enqueue(tx, conversation, {
        text: literal(`${run.name}, ${phaseOf(run).name}: ${withFolders(gate.value, run)}`),
        buttons: [{ label: "Confirm", data: `playbook:${run.id}:${run.stay}:${index}` }],
      });
    }
  }

  /** If the file cannot be written, the run stays open. */
  private async handOff(tx: Tx, caller: Caller, run: PlaybookRun, path: string): Promise<void> {
    const bytes = Buffer.from(
      handOffReport(run, await journalOf(tx.db, run), await this.zone(tx.db, caller)),
    );
    this.core.workspace.write(run.space, path, { bytes, executable: false });
    await this.core.outbox.enqueue(tx, caller.conversation, {
      text: "",
      files: [{ name: "hand-off.md", bytes }],
    });
  }

  private async zone(db: Db, { conversation, actor }: Caller): Promise<string | undefined> {
    return timeZoneOf(db, this.core.settings, conversation, actor.account);
  }
}

export function isNamed(run: PlaybookRun, typed: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");
  return plain(run.name) === plain(typed);
}

function whoIs({ actor, isPerson }: Caller): string {
  return `${isPerson ? "" : "Mull for "}${oneLine(actor.name, 60)} (${actor.account})`;
}

function checked(text: string): string {
  if (text.length > LONGEST_TEXT)
    throw new UserError(
      `That is over ${LONGEST_TEXT} characters. Put it in a file, and note the file's name.`,
    );
  return text.replace(/\s+/g, " ").trim();
}
