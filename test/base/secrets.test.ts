import { expect, test } from "vitest";
import { findSecrets } from "../../src/base/secrets.ts";

test("the name of a key's file or variable is no key, but a password of that shape is one", () => {
  expect(findSecrets("The private key is id_ed25519_work.pem. API key: MY_S3_DEPLOY_KEY")).toEqual([]);
  expect(findSecrets("password: my_dog_rex2")).toMatchObject([{ kind: "a password" }]);
});
