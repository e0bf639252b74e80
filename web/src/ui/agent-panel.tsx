/** How an agent reaches this page, and the gate's switch. */

import { useId } from "preact/hooks";
import { hosting } from "../agent/host.ts";
import { changeSettings, settings } from "../client/device.ts";

const HOSTING = {
  registered: "WebMCP tools are ready",
  none: "No WebMCP in this browser",
  failed: "The WebMCP host refused the tools",
};

export function AgentPanel() {
  const caveat = useId();
  return (
    <section class="stack tight">
      <h2>Your browser's agent</h2>
      <p class="presence" data-state={hosting.value} role="status">{HOSTING[hosting.value]}</p>
      {hosting.value !== "registered" && (
        <small>
          To get it, turn on Site tools in ChatGPT's desktop browser, or{" "}
          <code>chrome://flags/#enable-webmcp-testing</code>{" "}
          in Chrome 149 or later. An agent that can run scripts has the same tools already:{" "}
          <code>onward.tools()</code> and <code>await onward.call(name, input)</code>.
        </small>
      )}
      <label class="row spread switch">
        Gate: approve each agent write
        <input
          type="checkbox"
          role="switch"
          aria-describedby={caveat}
          checked={settings.value.requireApproval}
          onChange={(event) => changeSettings({ requireApproval: event.currentTarget.checked })}
        />
      </label>
      <small id={caveat}>
        On this device. It binds tools, not browser automation, which can click anything you can.
      </small>
      <label>
        <small>Your name in the history</small>
        <input
          type="text"
          maxLength={80}
          placeholder="Browser user"
          defaultValue={settings.value.name}
          onInput={(event) =>
            changeSettings({ name: event.currentTarget.value.trim().toWellFormed() })}
        />
      </label>
    </section>
  );
}
