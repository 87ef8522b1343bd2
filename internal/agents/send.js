// Tells snapguard of each prompt and tool call, so that it can take checkpoints.
// It never throws, since that would block the tool.
import { spawn } from "node:child_process"

const [binary, ...args] = HOOK_COMMAND

// callHook resolves to the hook's answer, which is empty unless a call has lost something.
const callHook = (payload) =>
  new Promise((done) => {
    const text = JSON.stringify(payload)
    const child = spawn(binary, args, { cwd: "/", stdio: ["pipe", "pipe", "ignore"], timeout: 60000 })
    let answer = ""
    child.stdout.setEncoding("utf8").on("data", (more) => (answer += more))
    child.on("error", () => done("")).on("close", () => done(answer))
    child.stdin.on("error", () => {}).end(text)
  })

const safely = (handler) => async (first, second) => {
  try {
    return await handler(first, second)
  } catch {}
}

