package catalog

// CatalogTool is Tool under the name that its released field in ToolHit has.
type CatalogTool = Tool
