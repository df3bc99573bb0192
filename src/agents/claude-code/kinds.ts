// The kinds of record that tell of no action, up to Claude Code 2.1.358. Any other kind is read, or is counted.
import type { Json } from "../../lib/json/json.ts";

const names = (list: string): ReadonlySet<string | undefined> => new Set(list.trim().split(/\s+/));

/** A transcript's notes on its session. */
export const BOOKKEEPING = names(`
  agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route api-request-shape
  artifact-autoreact-ledger artifact-comment-monitor atis-latch attribution-snapshot bridge-session content-replacement
  continued-in custom-title data-flow-incomplete data-flow-records dev-mods ended-by-model file-history-delta
  file-history-snapshot fork-context-ref frame-link history-suppression isolation-latch last-prompt
  marble-origami-commit marble-origami-reset marble-origami-snapshot memory-mode mode observer-ref permission-mode
  pr-link relocated session-owner speculation-accept summary tag tools-used worktree-state
`);

/** What the stream tells its host. */
export const SIGNALS = names(`
  active_goal auth_status control_cancel_request control_request control_response conversation_reset keep_alive
  prompt_suggestion rate_limit_event tool_progress tool_use_summary
`);

/** The `subtype`s of `system` records. */
export const STATUSES = names(`
  agents_killed api_error api_metrics api_retry away_summary background_tasks_changed bridge_state bridge_status
  cloud_session_status commands_changed compact_boundary control_request_progress elicitation_complete file_snapshot
  files_persisted hook_progress hook_started init local_command_output memory_recall memory_saved
  microcompact_boundary mirror_error model_consent_fallback model_fallback model_refusal_fallback
  model_refusal_no_fallback notification permission_denied permission_retry plugin_install post_turn_summary
  rewind_stand_in scheduled_task_fire session_state_changed status task_progress task_started task_summary
  task_updated thinking_tokens turn_duration worker_shutting_down
`);

/** The `data.type`s of `progress` records about a call that is logged by itself. */
export const PROGRESS = names(`
  bash_progress mcp_progress powershell_progress query_update search_results_received waiting_for_task
`);

/** The types of attachment that only add to the model's context. */
const CONTEXT = names(`
  account_memory_recall advisor_stripped advisor_tool agent_listing_delta agent_mention already_read_file
  artifact_opening_prefetch at_mention_reference attention_budget auto_mode auto_mode_exit autocheckpointing
  background_task_status bash_output_audience_note budget_usd command_permissions compact_file_reference
  companion_intro context_efficiency context_sections coordinator_context cowork_memory_context credential_org
  current_session_memory date date_change deferred_tools_delta deferred_tools_record diagnostics dir_sync_notice
  directory dynamic_skill edited_image_file edited_text_file environment fork_briefing goal_status
  hook_additional_context hook_deferred_tool hook_permission_decision hook_stopped_continuation hook_system_message
  inlined_image_paths instructions invoked_skills language max_turns_reached mcp_dropped_tools_delta
  mcp_instructions_delta mcp_resource memory_update model nested_memory opened_file_in_ide output_limit_note
  output_style output_style_instructions output_token_usage pdf_reference peer_mention plan_file_reference plan_mode
  plan_mode_exit plan_mode_reentry poll_events prefix_delta proactivity prompt_render_point prompt_snapshot
  read_truncation_notice relevant_memories remote_session_change sandbox_instructions selected_lines_in_diff
  selected_lines_in_ide session_context session_cron_carry skill_listing skill_mention structured_output task_progress
  task_status team_context teammate_mailbox teammate_shutdown_batch thinking_drop thinking_stripped thread_state todo
  token_usage tool_hosts_correction tool_hosts_notice ultra_effort_enter ultra_effort_exit ultramemory
  ultrathink_effort unknown_command_fallback withheld_memory workflow_keyword_request workflow_size_guideline_change
`);

/** Reminders are many, and each release has new ones. */
export function isContext(attachment: Json): boolean {
  const type = attachment.get("type").string();
  return CONTEXT.has(type) || /_reminder(_sent)?$/.test(type ?? "");
}

/** Content blocks that are neither calls nor results. A `fallback` marks where another model took over. */
export const CONTENT = names(`
  compaction connector_text container_upload document fallback image redacted_thinking search_result text thinking
  tool_reference
`);
