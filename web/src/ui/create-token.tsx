/** The field for a relay that creates only for holders of a token. */

import { changeSettings, settings } from "../client/device.ts";

export function CreateToken() {
  return (
    <label>
      <small>This relay's token for creating</small>
      <input
        type="password"
        autocomplete="off"
        defaultValue={settings.value.createToken}
        onInput={(event) =>
          changeSettings({ createToken: event.currentTarget.value.replace(/[^!-~]/g, "") })}
      />
    </label>
  );
}
