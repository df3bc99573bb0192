// What the files in real/ have in common.
export const API_KEY = "dummy-key";
export const finish = (text) => ({ text });
export const session = ({ resume, sessionId }) => [resume ? "--resume" : "--session-id", sessionId];
export const words = (text) => text.split(" ");
