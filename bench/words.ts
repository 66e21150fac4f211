const VOCABULARY = 30_000;
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));

/** Made-up words by Zipf's law, as in any language. None is a stop word, so queries meet the commonest too. */
export function writer(seed = 1): (least: number, most: number) => string {
  const random = (): number => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const spell = (rank: number): string =>
    rank === 0 ? "" : SYLLABLES[rank % SYLLABLES.length] + spell(Math.floor(rank / SYLLABLES.length));
  return (least, most) =>
    Array.from({ length: least + random() * (most - least + 1) }, () =>
      spell(Math.floor(VOCABULARY ** random())),
    ).join(" ");
}
