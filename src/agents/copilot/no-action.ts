// The events of Copilot's schema (session-events.schema.json in @github/copilot-sdk) that a proof leaves out.
// `session.journal_link` and `session.import_legacy` are not here: they stand for history that is not read.
import type { Json } from "../../lib/json/json.ts";

const BY_SUBJECT = {
  session: `info warning title_changed model_change model_deselected mode_changed mode_notice_delivered
    auto_mode_resolved permissions_changed permission_recovery session_limits_changed remote_steerable_changed
    request_body_compression_disabled context_changed context_cleared truncation compaction_start usage_checkpoint
    schedule_created schedule_cancelled schedule_rearmed autopilot_objective_changed task_complete completion_receipt
    plan_changed workspace_file_changed handoff binary_asset canvas.recorded canvas.removed fusion_change_checkpoint
    fusion_route_failed fusion_resolved fusion_handoff fusion_commit_started fusion_completed`,
  assistant: "turn_start turn_end reasoning fusion_phase_completed fusion_phase_failed",
  subagent: "configured completed failed selected deselected",
  skill: "invoked invoked_ref context_delivered context_delivered_ref",
  system: "message",
  // Not in the schema: the request that writes a summary.
  model:
    "turn_started turn_ended model_call_started model_call_success model_call_failure message response messages_snapshot",
  instruction: "update update_delivery",
  mcp: "oauth_recovery_completed",
  tool_search: "activated",
  // These are steps of calls that have events of their own.
  permission: `requested completed carriedForward assentDetected contextualAuthorization messageAuthorization
    messageAuthorizationRead messageAuthorizationDegraded`,
  program: "execution permission_requested",
  external_tool: "requested",
  human_response: "recorded",
};

export const NO_ACTION = new Set([
  "abort",
  ...Object.entries(BY_SUBJECT).flatMap(([subject, names]) => names.split(/\s+/).map((name) => `${subject}.${name}`)),
]);

/** An `ephemeral` event is progress for the screen, but for the one that tells of a call by an MCP server's own app. */
export const isProgress = (type: string, event: Json): boolean =>
  event.get("ephemeral").is(true) && type !== "" && type !== "mcp_app.tool_call_complete";
