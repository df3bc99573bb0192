// Runs with each test file. Most files share a process, so none may leave its environment or its clock to the next.
import { afterAll, vi } from "vitest";

afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});
