import { createRequire } from "node:module";

/**
 * What desktop editors save in, by the detector's names. A few words fit several encodings about equally,
 * so the common ones have a `weight`. In an `isAlphabet` one, whole words lie outside ASCII.
 */
const CANDIDATES: Record<string, { label: string; weight?: number; isAlphabet?: boolean }> = {
  cp1252: { label: "windows-1252", weight: 2 },
  cp1250: { label: "windows-1250" },
  cp1254: { label: "windows-1254" },
  cp1257: { label: "windows-1257" },
  cp1251: { label: "windows-1251", weight: 1.5, isAlphabet: true },
  "koi8-r": { label: "koi8-r", isAlphabet: true },
  cp1253: { label: "windows-1253", isAlphabet: true },
  cp1255: { label: "windows-1255", isAlphabet: true },
  cp1256: { label: "windows-1256", isAlphabet: true },
  cp874: { label: "windows-874", isAlphabet: true },
  cp932: { label: "shift_jis", weight: 1.5 },
  euc_jis_2004: { label: "euc-jp" },
  gb18030: { label: "gb18030", weight: 1.5 },
  big5hkscs: { label: "big5" },
  cp949: { label: "euc-kr" },
};

/** As TextDecoder names them. */
export const LEGACY_ENCODINGS: string[] = Object.values(CANDIDATES).map(({ label }) => label);

/** The encodings that these words may be in, likeliest first. */
export function guessEncodings(words: Buffer): string[] {
  // Its models take some 60 MB, which only someone who has such a file should pay.
  const { chardet }: typeof import("jschardet") = createRequire(import.meta.url)("jschardet");
  const hasOnlyAccents = !/[\x80-\xff]{2}/.test(words.toString("latin1"));
  const includeEncodings = Object.keys(CANDIDATES).filter(
    (name) => !(hasOnlyAccents && CANDIDATES[name]?.isAlphabet),
  );
  return chardet
    .detectAll(words, { includeEncodings, ignoreThreshold: true, compatNames: false })
    .flatMap(({ encoding, confidence }) => {
      const { label, weight = 1 } = CANDIDATES[encoding ?? ""] ?? {};
      return label ? { label, score: confidence * weight } : [];
    })
    .sort((a, b) => b.score - a.score)
    .map(({ label }) => label);
}
