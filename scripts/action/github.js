// What GitHub says of the pull request that is to be judged.
import { readFileSync } from "node:fs";

const { GITHUB_API_URL, GITHUB_EVENT_PATH, GITHUB_REPOSITORY, TOKEN } = process.env;

async function ask(path) {
  const response = await fetch(`${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/${path}`, {
    headers: { accept: "application/vnd.github+json", authorization: `Bearer ${TOKEN}` },
    signal: AbortSignal.timeout(60_000),
  });
  if (response.ok) return response.json();
  throw new Error(`GitHub answered ${response.status} for ${path}. The workflow needs "pull-requests: read".`);
}

/**
 * A queue's own commit may be a squash that nobody stated, and its event names no fork. So the pull request that it
 * stands for is judged again. A push to that pull request takes it out of the queue.
 */
export async function pullRequest() {
  const { pull_request: pull, merge_group: group } = JSON.parse(readFileSync(GITHUB_EVENT_PATH, "utf8"));
  if (pull) return pull;
  if (!group) throw new Error("This action runs on pull_request_target, pull_request and merge_group events.");
  const number = /\/pr-(\d+)-[0-9a-f]+$/.exec(group.head_ref)?.[1];
  if (!number) throw new Error(`The merge queue's branch ${group.head_ref} names no pull request.`);
  return ask(`pulls/${number}`);
}

/** Anyone can write a bot's name in a commit, so GitHub must have verified a signature by that bot, or its own. */
export async function commitsOfBot({ number, user }, bots) {
  if (!bots.includes(user.login)) return [];
  const isVouchedFor = ({ author, committer, commit }) =>
    author?.login === user.login && [user.login, "web-flow"].includes(committer?.login) && commit.verification.verified;
  return (await ask(`pulls/${number}/commits?per_page=100`)).filter(isVouchedFor).map(({ sha }) => sha);
}
