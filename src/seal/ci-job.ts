// The CI job that a recorder runs in, by its environment. Anyone can set that, so it is only the signer's word.
import type { CiJob } from "../format/events.ts";

/** A longer value is left out. Cutting it could leave part of a secret that masking would no longer know. */
const MAX_LENGTH = 500;

function jobIn(env: NodeJS.ProcessEnv): CiJob | undefined {
  if (env.GITHUB_ACTIONS === "true") {
    const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
    const attempt = env.GITHUB_RUN_ATTEMPT ? `/attempts/${env.GITHUB_RUN_ATTEMPT}` : "";
    const url = server && repository && run && `${server}/${repository}/actions/runs/${run}${attempt}`;
    return {
      service: "GitHub Actions",
      workflow: env.GITHUB_WORKFLOW,
      job: env.GITHUB_JOB,
      actor: env.GITHUB_ACTOR,
      url,
    };
  }
  if (env.GITLAB_CI !== "true") return undefined;
  const workflow = env.CI_PIPELINE_NAME || env.CI_CONFIG_PATH;
  return { service: "GitLab CI", workflow, job: env.CI_JOB_NAME, actor: env.GITLAB_USER_LOGIN, url: env.CI_JOB_URL };
}

export function ciJob(): CiJob | undefined {
  const job = jobIn(process.env);
  return (
    job && (Object.fromEntries(Object.entries(job).filter(([, text]) => text && text.length <= MAX_LENGTH)) as CiJob)
  );
}
