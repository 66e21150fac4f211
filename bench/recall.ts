// npm run bench:recall -- FILE, where FILE holds conversations in LoCoMo's format. docs/performance.md has the method.
import { existsSync } from "node:fs";
import { readLocomo, recallOf } from "./locomo.ts";
import { withInstallation } from "./mull.ts";

const [file] = process.argv.slice(2);
if (!file || !existsSync(file)) {
  console.error("Usage: npm run bench:recall -- FILE, where FILE is a JSON file of LoCoMo conversations");
  process.exit(1);
}

function report(name: string, recalls: number[]): void {
  const mean = recalls.reduce((sum, recall) => sum + recall, 0) / recalls.length;
  console.log(`${name}: recall@10 ${(100 * mean).toFixed(1)}% on ${recalls.length} questions`);
}

const samples = readLocomo(file);
await withInstallation(async (mull) => {
  const all: number[] = [];
  for (const { name, messages, questions } of samples) {
    mull.importMessages(name, messages);
    const answers = await mull.search(
      name,
      questions.map(({ question }) => question),
    );
    const recalls = questions.map(({ evidence }, place) => recallOf(evidence, answers[place]?.ids ?? []));
    report(name, recalls);
    all.push(...recalls);
  }
  report("All", all);
});
