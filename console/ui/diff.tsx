import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../lib/format.ts";
import type { FileDiff } from "../lib/patch.ts";
import { Button } from "./button.tsx";

const FIRST_LINES = 24;
const TAGS = { added: "ins", removed: "del", same: "div", gap: "div", remark: "div" } as const;

export function Diff({ files }: { files: FileDiff[] }): VNode {
  return (
    <>
      {files.map((file) => (
        <DiffOfFile key={file.path} {...file} />
      ))}
    </>
  );
}

function DiffOfFile({ path, remark, lines }: FileDiff): VNode {
  const [limit, setLimit] = useState(FIRST_LINES);
  const added = lines.filter(({ kind }) => kind === "added").length;
  const removed = lines.filter(({ kind }) => kind === "removed").length;
  return (
    <div class="diff">
      <div class="diff-head">
        <span class="truncate" title={path}>
          {path}
        </span>
        <span class="muted">{remark}</span>
        <span class="added push">{added > 0 && `+${added}`}</span>
        {removed > 0 && <span class="removed">−{removed}</span>}
      </div>
      {lines.slice(0, limit).map(({ kind, text }, index) => {
        const Tag = TAGS[kind];
        return (
          <Tag key={index} class={kind === "gap" ? "diff-line gap" : "diff-line"}>
            {text}
          </Tag>
        );
      })}
      {lines.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + 1000)}>
          {count(lines.length - limit)} more lines
        </Button>
      )}
    </div>
  );
}
