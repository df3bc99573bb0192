// Installs the real agents that the tests drive, in .cache/agents.
import { AGENTS } from "../test/support/agents/agents.js";
import { installPinned } from "./install-pinned.js";

installPinned("agents", Object.fromEntries(Object.values(AGENTS).map((agent) => agent.package)));
