import { basename } from "node:path";
import type { Change } from "../../changes/changes.ts";
import type { Reversal, Route } from "../../changes/ledger.ts";
import { changedLines } from "../../changes/lines.ts";
import { Abandoned, clashed } from "../../changes/outcome.ts";
import type { Db } from "../../store/store.ts";
import { wordsOf } from "../../text/words.ts";
import type { Draft } from "../../workspace/draft.ts";
import { type FileChange, isSame } from "../../workspace/file.ts";
import { isNotes, isSkillFile } from "../../workspace/paths.ts";
import { isSameLine, type LandedMove, type Line, movesSince, NoteLines, saveApplied } from "./moves.ts";
import { withoutState } from "./skill-state.ts";

/**
 * Takes one undo or redo through the consolidations that came later. The moves that took up its lines
 * are taken apart first, and those that its lines complete again are made again afterwards.
 */
export class MoveTracker {
  /** What the reversal did to the lesson itself, if that lay under a consolidation. */
  lesson?: FileChange[];
  /** The files' difference may be in other files than the change's own. */
  isFollowed = false;
  private moves: LandedMove[] = [];
  private readonly altered = new Set<LandedMove>();
  private readonly db: Db;
  private readonly change: Change;
  private readonly kind: Reversal["kind"];
  private readonly force: boolean;

  constructor(db: Db, change: Change, kind: Reversal["kind"], force = false) {
    this.db = db;
    this.change = change;
    this.kind = kind;
    this.force = force;
  }

  readonly route: Route = async ({ draft, steps, made, apply }) => {
    const { space, number, run } = this.change;
    this.moves = await movesSince(this.db, space, number);
    const notes = new NoteLines(draft);
    const own = this.moves.filter((move) => move.run === run);
    if (own.length > 0) {
      this.isFollowed = true;
      if (this.kind === "undo") for (const move of own.toReversed()) this.takeApart(notes, move);
      else for (const move of own) this.makeAgain(notes, move);
      return notes.save();
    }

    // The undo's own commit also holds the moves that it took apart, so a redo starts from the change.
    const lesson = this.kind === "redo" && this.moves.length > 0 ? await made() : steps;
    const leaving = this.movesTakingUp(lesson, "removed");
    const returning = this.movesTakingUp(lesson, "added");
    this.isFollowed = leaving.length + returning.length > 0;
    if (this.isFollowed) this.lesson = lesson;
    for (const move of leaving.toReversed()) this.takeApart(notes, move);
    notes.save();
    for (const step of this.lesson ?? steps) dropSkillState(draft, step);
    await apply(this.lesson ?? steps);
    for (const move of returning) if (move.isKept) this.makeAgain(notes, move);
    notes.save();
  };

  /** Call in the reversal's transaction. */
  async save(db: Db): Promise<void> {
    for (const move of this.altered) await saveApplied(db, this.change.space, move);
  }

  private movesTakingUp(steps: FileChange[], side: "added" | "removed"): LandedMove[] {
    if (this.moves.length === 0) return [];
    const keyOf = ({ path, text }: Line): string => `${path}\n${text}`;
    const lines = new Set(
      steps
        .filter(({ path }) => isNotes(path))
        .flatMap((step) => changedLines(step)[side].map((text) => keyOf({ path: step.path, text }))),
    );
    return this.moves.filter(({ sources }) => sources.some((source) => lines.has(keyOf(source))));
  }

  private successorsOf(move: LandedMove): LandedMove[] {
    return this.moves
      .slice(this.moves.indexOf(move) + 1)
      .filter(({ sources }) => sources.some((source) => isSameLine(source, move.result)));
  }

  private takeApart(notes: NoteLines, move: LandedMove): void {
    if (!move.isApplied) return;
    for (const later of this.successorsOf(move).reverse()) this.takeApart(notes, later);
    const { path, text } = move.result;
    if (notes.remove(move.result) < 0) {
      const found = likeliestRewrite(text, notes.lines(path));
      if (!this.force) throw new Abandoned(clashed([{ path, expected: [text], found }]));
      for (const rewrite of found) notes.remove({ path, text: rewrite });
    }
    for (const source of move.sources.toReversed()) notes.insert(source);
    move.isApplied = false;
    this.altered.add(move);
  }

  /** A move that lacks a source is left apart, so that nothing undone comes back inside its result. */
  private makeAgain(notes: NoteLines, move: LandedMove): void {
    if (move.isApplied || !notes.holds(move.sources)) return;
    for (const source of move.sources) notes.remove(source);
    notes.insert(move.result);
    move.isApplied = true;
    this.altered.add(move);
    for (const later of this.successorsOf(move))
      if (later.isKept || later.run === this.change.run) this.makeAgain(notes, later);
  }
}

/** The one line that has most of this one's words, if only one has. */
function likeliestRewrite(text: string, lines: string[]): string[] {
  const words = new Set(wordsOf(text));
  const alike = lines.filter(
    (line) => new Set(wordsOf(line).filter((word) => words.has(word))).size > words.size / 2,
  );
  return alike.length === 1 ? alike : [];
}

/** That a skill has since been used, pinned or archived must not keep it from being taken back. */
function dropSkillState(draft: Draft, { path, before, after }: FileChange): void {
  if (after || !before || !isSkillFile(basename(path))) return;
  const current = draft.read(path);
  if (current && isSame(withoutState(current), withoutState(before))) draft.put(path, before);
}
