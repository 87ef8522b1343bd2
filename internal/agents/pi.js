export default (pi) => {
  const on = (name, handler) => {
    const send = (ctx, fields) => callHook({ hook_event_name: name, session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, ...fields })
    pi.on(name, safely((event, ctx) => handler(event, ctx, send)))
  }
  const call = (event) => ({ tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input })

  on("input", async (event, ctx, send) => void (await send(ctx, { prompt: event.text })))
  on("tool_call", async (event, ctx, send) => void (await send(ctx, call(event))))
  on("tool_result", async (event, ctx, send) => {
    const answer = await send(ctx, call(event))
    if (!answer) return
    const { systemMessage, hookSpecificOutput } = JSON.parse(answer)
    if (ctx.hasUI) ctx.ui.notify(systemMessage, "warning")
    else console.error(systemMessage)
    return { content: [...event.content, { type: "text", text: hookSpecificOutput.additionalContext }] }
  })
}
