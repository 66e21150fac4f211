import { changeIdIn } from "../chat/change-lines.ts";
import type { Shortcut } from "../chat/feature.ts";
import { subjectJustSent, subjectOfSent } from "../chat/sent.ts";
import { foldAccents } from "../text/fold.ts";

const WORDS = {
  English: ["undo", "undo that", "undo it"],
  Spanish: ["deshacer", "deshaz", "deshazlo"],
  Portuguese: ["desfazer", "desfaz", "desfaça"],
  French: ["annuler", "annule", "défaire"],
  German: ["rückgängig", "rückgängig machen"],
  Italian: ["annulla"],
  Dutch: ["ongedaan maken"],
  Polish: ["cofnij"],
  Turkish: ["geri al"],
  Indonesian: ["batalkan", "urungkan"],
  Russian: ["отменить", "отмени", "отмена"],
  Ukrainian: ["скасувати", "скасуй"],
  Arabic: ["تراجع"],
  Hindi: ["पूर्ववत", "पूर्ववत करें"],
  Chinese: ["撤销", "撤銷", "撤消", "復原"],
  Japanese: ["元に戻す", "元に戻して", "取り消し", "取り消す", "取り消して"],
  Korean: ["실행 취소", "되돌리기", "취소"],
};

/** Case, accents, spaces and punctuation make no difference. */
function lettersOf(text: string): string {
  return foldAccents(text).replace(/[^\p{L}\p{N}]/gu, "");
}

const undoWords = new Set(Object.values(WORDS).flat().map(lettersOf));

/**
 * "undo" is the command when it answers or directly follows a note, and otherwise it is for the model.
 * So are "redo" and "diff". With a slash they need help from here only as a reply, which names the change.
 */
export const undoShortcut: Shortcut = async (db, { id }, { text, replyTo }) => {
  if (text.length > 40) return undefined;
  const [, verb, number] = /^\s*(undo|redo)\s*#(\d+)\W*$/i.exec(text) ?? [];
  if (verb) return `${verb.toLowerCase()}:#${number}`;
  const word = lettersOf(text);
  const action = undoWords.has(word) ? "undo" : ["redo", "diff"].find((other) => other === word);
  if (!action || (/^\s*[/!]/.test(text) && !replyTo)) return undefined;
  const change = changeIdIn(await (replyTo ? subjectOfSent(db, id, replyTo.id) : subjectJustSent(db, id)));
  return change && `${action}:${change}`;
};
