// Every kind of record in a rollout, after Codex's `RolloutItem`, `EventMsg` and `TurnItem`.

const setOf = (names: string): ReadonlySet<string | undefined> => new Set(names.trim().split(/\s+/));

/** Envelopes that hold settings, context, tokens or talk. `compacted` repeats history that is already in the log. */
export const PLAIN_RECORDS = setOf(`
  session_meta turn_context compacted token_usage_record world_state retained_context security_risk_score
  dynamic_tools_updated id_allocation inter_agent_communication inter_agent_communication_metadata realtime_item
`);

/** Events and their items that say what really ran, as opposed to what the model asked for. */
export const RAN = setOf(`
  CommandExecution FileChange McpToolCall DynamicToolCall ImageView CollabAgentToolCall
  exec_command_end patch_apply_end mcp_tool_call_end dynamic_tool_call_response view_image_tool_call
  collab_agent_spawn_end collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
`);

/** The same for the provider's tools. Unless a script called one, a Responses item has it too, often with no id. */
export const HOSTED = setOf(`
  WebSearch ImageGeneration web_search_end image_generation_end web.search image_gen.generation clock.sleep
`);

/** Events and their items that hold talk or state, or that announce a call which another record holds. */
export const PLAIN_EVENTS = setOf(`
  UserMessage AgentMessage Reasoning Plan HookPrompt SubAgentActivity ContextCompaction FunctionCallOutput Sleep
  EnteredReviewMode ExitedReviewMode
  user_message agent_message agent_reasoning agent_reasoning_raw_content agent_reasoning_section_break token_count
  task_started task_complete turn_started turn_complete turn_aborted context_compacted sub_agent_activity
  entered_review_mode exited_review_mode plan_update turn_diff undo_started undo_completed
  session_configured thread_settings_applied thread_goal_updated thread_name_updated thread_queue_changed
  thread_rolled_back environment_connected environment_disconnected shutdown_complete
  error warning stream_error deprecation_notice background_event model_reroute model_verification
  guardian_assessment guardian_warning dynamic_tool_call_request
`);
