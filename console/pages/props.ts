import type { Me } from "../api/types.ts";
import type { Route } from "../lib/route.ts";

export interface PageProps {
  me: Me;
  /** The space that is open. Only the operator's can differ from their own. */
  space: string;
  params: Route["params"];
}
