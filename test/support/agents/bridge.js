// Runs inside an isolated network: forwards a loopback port to the Unix socket given, and prints the port.
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const server = createServer((client) => pipeline(client, connect(process.argv[2]), client, () => {}));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.resume().on("end", () => process.exit());
