package wire

// AppsExtension is the capability of a client that shows a server's ui:// resources, known as MCP Apps.
const AppsExtension = "io.modelcontextprotocol/ui"
