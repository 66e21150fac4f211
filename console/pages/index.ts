import {
  AlarmClock,
  BookOpen,
  Brain,
  ChartColumn,
  Footprints,
  type LucideIcon,
  MessageCircle,
  Plug,
  Puzzle,
  ScrollText,
  Settings,
  Sparkles,
  Users,
} from "lucide-preact";
import type { VNode } from "preact";
import { ChatPage } from "./chat/page.tsx";
import { KnowledgePage } from "./files/knowledge.tsx";
import { MemoryPage } from "./files/memory.tsx";
import { LogsPage } from "./logs.tsx";
import { McpPage } from "./mcp.tsx";
import { PeoplePage } from "./people/page.tsx";
import type { PageProps } from "./props.ts";
import { RemindersPage } from "./reminders/page.tsx";
import { RunsPage } from "./runs/page.tsx";
import { SettingsPage } from "./settings.tsx";
import { SkillsPage } from "./skills.tsx";
import { TimelinePage } from "./timeline/page.tsx";
import { UsagePage } from "./usage.tsx";

export interface PageEntry {
  path: string;
  title: string;
  icon: LucideIcon;
  group: "" | "Space" | "Operator";
  View(props: PageProps): VNode;
}

export const PAGES: PageEntry[] = [
  { path: "", title: "Timeline", icon: Sparkles, group: "", View: TimelinePage },
  { path: "chat", title: "Chat", icon: MessageCircle, group: "", View: ChatPage },
  { path: "memory", title: "Memory", icon: Brain, group: "Space", View: MemoryPage },
  { path: "knowledge", title: "Knowledge", icon: BookOpen, group: "Space", View: KnowledgePage },
  { path: "skills", title: "Skills", icon: Puzzle, group: "Space", View: SkillsPage },
  { path: "reminders", title: "Reminders", icon: AlarmClock, group: "Space", View: RemindersPage },
  { path: "runs", title: "Runs", icon: Footprints, group: "Space", View: RunsPage },
  { path: "usage", title: "Usage", icon: ChartColumn, group: "Space", View: UsagePage },
  { path: "people", title: "People", icon: Users, group: "Operator", View: PeoplePage },
  { path: "mcp", title: "MCP servers", icon: Plug, group: "Operator", View: McpPage },
  { path: "logs", title: "Logs", icon: ScrollText, group: "Operator", View: LogsPage },
  { path: "settings", title: "Settings", icon: Settings, group: "Operator", View: SettingsPage },
];
