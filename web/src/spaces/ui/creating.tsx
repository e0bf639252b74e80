/** Creating a space. */

import { settings } from "../../client/device.ts";
import { relay } from "../../client/relay.ts";
import { isLoopback } from "../../core/links.ts";
import { Notice } from "../../ui/controls.tsx";
import { navigate } from "../../ui/router.ts";
import { tidy } from "../core/members.ts";
import { createSpace } from "../founding.ts";
import { Field, Form, type Values } from "./form.tsx";
import { boardUrl } from "./parts.tsx";

export function Creating() {
  const create = async ({ name, person }: Values) =>
    navigate(boardUrl(await createSpace(tidy(name), tidy(person))), true);
  return (
    <div class="stack narrow">
      <h1>Create a space</h1>
      <p class="lead">
        Every member can read all of it. Only you can remove a member, and this browser holds the
        key for that: add a second device of yours under Members.
      </p>
      {isLoopback(relay.url) && <Notice title="Only this machine can reach this relay" />}
      <Form verb="Create the space" keptAs="new space" action={create}>
        <Field name="name" label="Name of the space" required line />
        <Field name="person" label="Your name" initial={settings.value.name} required line />
      </Form>
    </div>
  );
}
