import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PageProps } from "../pages/props.ts";
import { Choices } from "./fields.tsx";

const SCOPES = [
  [true, "All spaces"],
  [false, "This space"],
] as const;

/** The operator sees all spaces until they have picked one. */
export function useScope({ me, params }: PageProps): [isAll: boolean, control: VNode | false] {
  const [isAll, setAll] = useState(me.isOperator && !params.space);
  return [
    isAll,
    me.isOperator && <Choices<boolean> label="Scope" options={SCOPES} value={isAll} onChange={setAll} />,
  ];
}
