import { changeIdIn } from "../chat/change-lines.ts";
import type { Shortcut } from "../chat/feature.ts";
import { subjectJustSent, subjectOfSent } from "../chat/sent.ts";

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
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

const undoWords = new Set(Object.values(WORDS).flat().map(lettersOf));

/** "undo" is the command when it answers or directly follows a note. Otherwise it is for the model. */
export const undoShortcut: Shortcut = async (db, { id }, { text, replyTo }) => {
  if (text.length > 40 || !undoWords.has(lettersOf(text))) return undefined;
  const isCommand = /^\s*[/!]/.test(text);
  if (isCommand && !replyTo) return undefined;
  const change = changeIdIn(await (replyTo ? subjectOfSent(db, id, replyTo.id) : subjectJustSent(db, id)));
  return change && `undo:${change}`;
};
