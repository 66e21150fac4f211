import { expect, test } from "vitest";
import { recordAccess } from "../../src/store/migrations/access.ts";
import { openCore } from "../support/core.ts";
import { query } from "../support/postgres/database.ts";

test("an older home's colleagues keep their access, and those who were revoked stay out", async () => {
  const { home, store, access } = await openCore();
  await access.admitOrganisation("slack", "T1", true);
  await store.db.schema.alterTable("accounts").dropColumn("admitted_by").execute();
  await store.db.schema.alterTable("outbox").dropColumn("needs_no_access").execute();
  for (const id of ["slack:U1", "slack:U2", "discord:3"])
    query(
      home,
      `insert into accounts (id, space, name, kind, role) values ('${id}', 's', '', 'person', 'stranger')`,
    );
  query(home, "insert into preferences (space, name, value) values ('', 'revoked slack:U2', 'yes')");

  await store.write(({ db }) => recordAccess(db));
  expect(await access.admitted()).toMatchObject([{ id: "slack:U1" }]);
});
