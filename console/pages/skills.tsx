import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client.ts";
import type { Skill } from "../api/types.ts";
import { capitalised, grouped } from "../lib/format.ts";
import { linkTo } from "../lib/route.ts";
import { useLoad } from "../lib/use-load.ts";
import { ConfirmButton } from "../ui/dialog.tsx";
import { SearchField } from "../ui/fields.tsx";
import { Page, Section } from "../ui/layout.tsx";
import { Badge, Loaded, Notice } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Uploader } from "../ui/uploader.tsx";
import { FileEditor } from "./files/editor.tsx";
import type { PageProps } from "./props.ts";

const TONES = { ready: "good", broken: "bad", unavailable: "warn", shadowed: "plain" } as const;
const SOURCES = ["skills/", "shared/", "builtin/"];
const HEADINGS = ["This space's own", "From the operator", "Built in"];

const sourceOf = ({ path }: Skill): number => SOURCES.findIndex((prefix) => path.startsWith(prefix));
const folderOf = ({ path }: Skill): string => path.replace(/\/SKILL\.md$/i, "");

export function SkillsPage({ space, params }: PageProps): VNode {
  const skills = useLoad(() => api("skills", { space }), []);
  const [problems, setProblems] = useState<string[]>([]);
  const [filter, setFilter] = useState("");

  async function install(file: File, replace: boolean): Promise<void> {
    const installed = await api("installSkills", { space, query: { replace }, body: file });
    setProblems(installed.problems);
    await skills.reload();
    if (installed.skills.length > 0)
      toast(`Installed ${installed.skills.map(({ name }) => name).join(", ")}.`);
  }

  if (params.path) {
    return (
      <Page
        title="Skill"
        lead="Mull reads these instructions when a task calls for them."
        actions={
          <a class="button" href={linkTo("skills")}>
            All skills
          </a>
        }
      >
        <FileEditor space={space} path={params.path} onChange={skills.reload} />
      </Page>
    );
  }
  const matches = ({ name, description }: Skill): boolean =>
    `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase());
  return (
    <Page
      title="Skills"
      lead="What Mull knows how to do. It writes some itself, and you can add more."
      actions={<SearchField label="Find a skill" value={filter} onChange={setFilter} />}
    >
      <Uploader what="a skill's zip" accept=".zip,.skill" upload={install} />
      {problems.length > 0 && (
        <Notice tone="warn">
          {problems.map((problem) => (
            <p key={problem}>{problem}</p>
          ))}
        </Notice>
      )}
      <Loaded load={skills}>
        {({ items }) => {
          const found = items.filter(matches).sort((one, other) => sourceOf(one) - sourceOf(other));
          if (found.length === 0) return <p class="muted">No skill matches.</p>;
          return grouped(found, (skill) => HEADINGS[sourceOf(skill)] ?? "Others").map(([heading, group]) => (
            <Section key={heading} title={heading}>
              <ul class="card rows">
                {group.map((skill) => (
                  <SkillRow key={skill.path} space={space} skill={skill} onChange={skills.reload} />
                ))}
              </ul>
            </Section>
          ));
        }}
      </Loaded>
    </Page>
  );
}

function SkillRow({
  space,
  skill,
  onChange,
}: {
  space: string;
  skill: Skill;
  onChange(): Promise<void>;
}): VNode {
  const { name, description, path, status, reason, warnings } = skill;
  const remove = (): Promise<void> =>
    api("deleteFile", { space, query: { path: folderOf(skill) } }).then(onChange);
  return (
    <li class="row">
      <div class="grow">
        <p class="row">
          <a href={linkTo("skills", { path })}>
            <strong>{name}</strong>
          </a>
          <Badge tone={TONES[status]}>{capitalised(status)}</Badge>
        </p>
        <p class="muted">{description}</p>
        {[reason, ...warnings].map(
          (line) =>
            line && (
              <p key={line} class="small verbatim sentence">
                {line}
              </p>
            ),
        )}
      </div>
      {sourceOf(skill) === 0 && (
        <ConfirmButton
          verb="Remove"
          what={name}
          consequence="You can undo this on the timeline."
          onConfirm={remove}
        />
      )}
    </li>
  );
}
