package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"toolgate/proxy/risk"
	"toolgate/proxy/source"
	"toolgate/proxy/upstream"
)

type registryFlags struct {
	NPM    string `name:"npm-registry" default:"https://registry.npmjs.org" placeholder:"URL" help:"Where npm:NAME is looked up."`
	PyPI   string `name:"pypi-index" default:"https://pypi.org" placeholder:"URL" help:"Where pypi:NAME is looked up."`
	GitHub string `name:"github-api" default:"https://api.github.com" placeholder:"URL" help:"Where github:OWNER/NAME is looked up."`
}

// declaration is what is said of a tool that was read from source.
type declaration struct {
	File        string            `json:"file"`
	Line        int               `json:"line"`
	Description string            `json:"description"`
	InputSchema json.RawMessage   `json:"input_schema"`
	Annotations *risk.Annotations `json:"annotations"`
}

type foundTool struct {
	risk.Definition
	declared *declaration
}

func placeHeading(tools []foundTool) string {
	if len(tools) == 0 || tools[0].declared == nil {
		return ""
	}
	return "\tSOURCE"
}

func (t foundTool) placeCell() string {
	if t.declared == nil {
		return ""
	}
	return fmt.Sprintf("\t%s:%d", oneLine(t.declared.File), t.declared.Line)
}

func (c *classifyCmd) isFolder() bool {
	info, err := os.Stat(c.Source)
	return err == nil && info.IsDir()
}

// namesSource lets a file keep a name such as npm:tools.json.
func (c *classifyCmd) namesSource() bool {
	_, missing := os.Stat(c.Source)
	return c.isFolder() || missing != nil && source.IsReference(c.Source)
}

// readSource says on notes how the list was obtained, and why it may be incomplete.
func (c *classifyCmd) readSource(ctx context.Context, notes io.Writer) ([]foundTool, error) {
	listing, version, err := c.listing(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", c.Source, oneLine(err.Error()))
	}
	if version != "" {
		_, _ = fmt.Fprintf(notes, "Read from the source of %s, at %s.\n", c.Source, oneLine(version))
	}
	for _, gap := range listing.Gaps {
		_, _ = fmt.Fprintln(notes, "The list may be incomplete.", oneLine(gap))
	}
	if len(listing.Tools) == 0 {
		return nil, errors.New(c.Source + ": no tools were found in its source. If it is a server, it may build them when it runs; " +
			"give its URL or its tools/list result instead")
	}
	tools := make([]foundTool, len(listing.Tools))
	for i, tool := range listing.Tools {
		definition, err := risk.ParseDefinition(tool.Definition)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", oneLine(tool.File), tool.Line, err)
		}
		schema := json.RawMessage(definition.InputSchema)
		tools[i] = foundTool{definition, &declaration{tool.File, tool.Line, definition.Description, schema, &definition.Annotations}}
	}
	return tools, nil
}

func (c *classifyCmd) listing(ctx context.Context) (listing source.Listing, version string, err error) {
	if c.isFolder() {
		listing, err = source.ReadFolder(ctx, os.DirFS(c.Source))
		return listing, "", err
	}
	downloader := source.Downloader{
		NPM: c.Registries.NPM, PyPI: c.Registries.PyPI, GitHub: c.Registries.GitHub,
		Guard: upstream.OwnNetwork(), UserAgent: "Toolgate/" + currentVersion(),
	}
	return downloader.Read(ctx, c.Source)
}
