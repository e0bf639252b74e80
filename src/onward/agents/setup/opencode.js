// Installed by `onward setup`, which replaces and removes this file while this line is in it.
// It passes OpenCode's events to `onward hook`, in the shape that other programs give their hooks.
import { spawn } from "node:child_process"

const [[program, ...before], after] = [[], []]

export const Onward = async ({ directory }) => {
  const told = new Map() // for each session, the promise of what its model is to be given
  const delegated = new Set()

  const hook = (what, session, more = {}) =>
    new Promise((resolve) => {
      if (!session || delegated.has(session)) return resolve("")
      const child = spawn(program, [...before, what, ...after], {
        stdio: ["pipe", "pipe", "ignore"],
        windowsHide: true,
      })
      let output = ""
      child.on("error", () => resolve(""))
      child.on("close", () => resolve(output))
      child.stdout.on("data", (data) => (output += data))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ session_id: session, cwd: directory, ...more }))
    })
      .then((output) => (output ? JSON.parse(output).hookSpecificOutput.additionalContext : ""))
      .catch(() => "")

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info?.parentID) delegated.add(properties.info.id)
      // It retries for as long as a usage limit lasts, and is never idle then.
      const isRetrying = type === "session.status" && properties.status?.type === "retry"
      if (type === "session.idle" || isRetrying) await hook("turn", properties.sessionID)
    },
    "chat.message": async ({ sessionID }) => {
      if (!told.has(sessionID)) told.set(sessionID, hook("start", sessionID, { source: "startup" }))
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      told.set(sessionID, hook("start", sessionID, { source: "compact" }))
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = await told.get(sessionID)
      if (text) system.push(text)
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool.endsWith("stage_handoff")) await hook("call", sessionID, { tool_input: args })
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.ONWARD_OPENCODE_SESSION = sessionID
    },
    dispose: async () => {
      await Promise.all([...told.keys()].map((session) => hook("end", session)))
    },
  }
}
