// Lists all that a URL offers with the official TypeScript client, and prints the names or the error as JSON.
import { createRequire } from "node:module";

const [prefix, url, token, transport] = process.argv.slice(2);
const require = createRequire(`${prefix}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { SSEClientTransport } = require("@modelcontextprotocol/sdk/client/sse.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const Transport = transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
const client = new Client({ name: "typescript", version: "1" });
const names = (items) => items.map((item) => item.name);
try {
  await client.connect(new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
  const { tools } = await client.listTools();
  console.log(JSON.stringify({
    tools: names(tools),
    withOutput: names(tools.filter((tool) => tool.outputSchema)),
    prompts: names((await client.listPrompts()).prompts),
    resources: names((await client.listResources()).resources),
    templates: names((await client.listResourceTemplates()).resourceTemplates),
  }));
} catch (error) {
  console.log(JSON.stringify({ error: String(error) }));
}
process.exit(0);
