export const Snapguard = async ({ directory, client }) => {
  const send = (name, session, fields) => callHook({ hook_event_name: name, session_id: session, cwd: directory, ...fields })
  // A call that failed has no result to add to.
  const after = async (call, result) => {
    const answer = await send("tool.execute.after", call.sessionID, { tool_name: call.tool, tool_use_id: call.callID })
    if (!answer) return
    const { systemMessage, hookSpecificOutput } = JSON.parse(answer)
    if (typeof result?.output === "string") result.output += "\n\n" + hookSpecificOutput.additionalContext
    await client.tui.showToast({ body: { message: systemMessage, variant: "warning", duration: 30000 } })
  }

  // A subagent's prompt comes from the model, not from the user.
  const subagents = new Set()
  return {
    "chat.message": safely(async ({ sessionID }, { parts }) => {
      const prompt = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text).join("\n")
      if (!subagents.has(sessionID)) await send("chat.message", sessionID, { prompt })
    }),
    "tool.execute.before": safely(async (call, { args }) => {
      await send("tool.execute.before", call.sessionID, { tool_name: call.tool, tool_use_id: call.callID, tool_input: args })
    }),
    "tool.execute.after": safely(after),
    event: safely(async ({ event: { type, properties: { info, part } } }) => {
      if (type === "session.created" && info.parentID) subagents.add(info.id)
      // A tool that fails or is refused gets no tool.execute.after.
      if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") await after(part)
    }),
  }
}
