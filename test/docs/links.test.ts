import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked, type Token } from "marked";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/base/package.ts";

const pages = globSync(["README.md", "docs/*.md"], { cwd: packageRoot });
const read = (path: string) => readFileSync(join(packageRoot, path), "utf8");

function tokensOf(page: string) {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => void tokens.push(token));
  return tokens;
}

const linksOf = (page: string): string[] =>
  tokensOf(page).flatMap((token) => (token.type === "link" || token.type === "image" ? [token.href] : []));

/** As GitHub makes them from headings. */
const anchorsOf = (page: string) =>
  tokensOf(page)
    .flatMap((token) => (token.type === "heading" ? [token.text.toLowerCase()] : []))
    .map((text) => text.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));

function exists(path: string, anchor?: string) {
  return existsSync(join(packageRoot, path)) && (!anchor || anchorsOf(path).includes(anchor));
}

test.each(pages)("the relative links in %s lead to a file and a heading", (page) => {
  const broken = linksOf(page).filter((link) => {
    const [path, anchor] = link.split("#");
    return !URL.canParse(link) && !exists(path ? join(dirname(page), path) : page, anchor);
  });
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  expect(["README.md", ...linksOf("README.md")]).toEqual(expect.arrayContaining(pages));
});

test("every page that the source names exists", () => {
  const sources = "{.ci,bench,console,deploy,evals,scripts,skills,src,test,workspace}/**";
  const named = globSync(sources, { cwd: packageRoot })
    .filter((file) => statSync(join(packageRoot, file)).isFile())
    .flatMap((file) =>
      [...read(file).matchAll(/(?<![\w/])(docs\/[\w-]+\.(?:md|yaml))(?:#([\w-]+))?/g)].map(
        ([, path, anchor]) => ({ file, path: path!, anchor }),
      ),
    );
  expect(named).not.toEqual([]);
  expect(named.filter(({ path, anchor }) => !exists(path, anchor))).toEqual([]);
});
