import { Compass } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Me } from "../api/types.ts";
import { linkTo, useRoute } from "../lib/route.ts";
import { PAGES } from "../pages/index.ts";
import { Page } from "../ui/layout.tsx";
import { Empty, Failure } from "../ui/states.tsx";
import { Toasts } from "../ui/toast.tsx";
import { Sidebar } from "./sidebar.tsx";

export function Shell({ me }: { me: Me }): VNode {
  const { page: path, params } = useRoute();
  const pages = PAGES.filter(({ group }) => me.isOperator || group !== "Operator");
  const page = pages.find((entry) => entry.path === path);
  const space = (me.isOperator && params.space) || me.space;
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${page?.title ?? "Not found"} · Mull`;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <div class="shell">
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar me={me} space={space} pages={pages} current={page} />
      <main ref={main} tabIndex={-1}>
        <Boundary key={`${path} ${space} ${params.space ?? ""}`}>
          {page ? <page.View me={me} space={space} params={params} /> : <NotFound />}
        </Boundary>
      </main>
      <Toasts />
    </div>
  );
}

function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error, reset] = useErrorBoundary();
  if (!error) return children;
  return (
    <Page title="This page failed" lead="Your data is safe, and the other pages still work.">
      <Failure error={error} retry={reset} />
    </Page>
  );
}

function NotFound(): VNode {
  return (
    <Page title="Not found" lead="">
      <Empty
        icon={Compass}
        title="There is no such page"
        action={
          <a class="button" href={linkTo("")}>
            Open the timeline
          </a>
        }
      >
        The link may be mistyped, or meant for the operator.
      </Empty>
    </Page>
  );
}
