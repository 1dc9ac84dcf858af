package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"toolgate/models"
	catalogstore "toolgate/models/catalog"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

const (
	maxNameBytes = 200
	// toolsPerWrite keeps each transaction short, since calls share SQLite's one writer.
	toolsPerWrite = 200
)

// Import is a file of tools, one a line, each with the name of its "server".
type Import struct {
	Data []byte
	// Source is for lines that name none.
	Source string
	// Prune deletes the servers that the file's sources had before and no longer have.
	Prune    bool
	MaxTools int
}

// Imported counts what a file held and what it changed.
type Imported struct {
	Servers, Tools int
	Changes        catalogstore.Tally
}

// Run replaces the tools of each server in the file. It stores nothing unless every line is good.
func (in Import) Run(ctx context.Context, store *models.Store) (Imported, error) {
	done := Imported{Changes: catalogstore.Tally{}}
	entries, err := in.read(models.At(store.Now()))
	if err != nil {
		return done, fmt.Errorf("%w; nothing was imported", err)
	}
	var batch []catalogstore.Entry
	sources := map[string]bool{}
	written := 0
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[id]
		describe(entry)
		batch = append(batch, *entry)
		sources[entry.Server.Source] = true
		done.Servers++
		done.Tools += len(entry.Tools)
		if done.Tools-written >= toolsPerWrite || done.Servers == len(entries) {
			if err := store.Catalog().Put(ctx, done.Changes, batch...); err != nil {
				return done, fmt.Errorf("store catalogue records: %w", err)
			}
			batch = nil
			written = done.Tools
		}
	}
	if !in.Prune {
		return done, nil
	}
	for source := range sources {
		ids, err := store.Catalog().ImportedFrom(ctx, source)
		if err != nil {
			return done, fmt.Errorf("list the source's servers: %w", err)
		}
		gone := slices.DeleteFunc(ids, func(id string) bool { return entries[id] != nil })
		if err := store.Catalog().Delete(ctx, done.Changes, gone...); err != nil {
			return done, fmt.Errorf("delete from the catalogue: %w", err)
		}
	}
	return done, nil
}

func (in Import) read(now models.Instant) (map[string]*catalogstore.Entry, error) {
	list, err := readList(in.Data)
	if err != nil {
		return nil, err
	}
	entries := map[string]*catalogstore.Entry{}
	spellings := map[[2]string]string{}
	for i, definition := range list.definitions {
		line := wire.AsObject(definition.Raw)
		name, source, err := in.serverOf(definition.Raw)
		if err != nil {
			return nil, list.errorAt(i, err)
		}
		// A typo in the name would split a server in two, and grade each half too kindly.
		folded := [2]string{source, strings.ToLower(norm.NFKC.String(name))}
		spellings[folded] = cmp.Or(spellings[folded], name)
		if spellings[folded] != name {
			return nil, list.errorAt(i, fmt.Errorf("its server %+q is spelled %+q on an earlier line", name, spellings[folded]))
		}
		id := catalogstore.ServerID(catalogstore.FromImport, source, name)
		if entries[id] == nil {
			server := catalogstore.Server{ID: id, Origin: catalogstore.FromImport, Source: source, Name: name, Scanned: now}
			entries[id] = &catalogstore.Entry{Server: server}
		}
		if err := addTool(entries[id], line.Without("server", "source").JSON(), in.MaxTools); err != nil {
			return nil, list.errorAt(i, err)
		}
	}
	return entries, nil
}

// serverOf returns the server and the source that a tool's line names.
func (in Import) serverOf(definition wire.Value) (name, source string, err error) {
	if _, err := wire.ToolName(definition); err != nil {
		return "", "", err
	}
	line := wire.AsObject(definition)
	if name, err = label(line, "server", ""); err != nil {
		return "", "", err
	}
	source, err = label(line, "source", in.Source)
	return name, source, err
}

// label reads a line's server or source.
func label(line wire.Object, key, fallback string) (string, error) {
	value := line.Get(key)
	switch text := cmp.Or(strings.TrimSpace(line.Text(key)), strings.TrimSpace(fallback)); {
	case value != nil && value.Kind() != '"' && value.Kind() != 'n':
		return "", fmt.Errorf("its %q must be a string", key)
	case text == "" && key == "source":
		return "", errors.New(`it has no "source"; add one, or give --source`)
	case text == "":
		return "", fmt.Errorf("it has no %q", key)
	case len(text) > maxNameBytes || strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("its %q must be one line of at most %d bytes", key, maxNameBytes)
	default:
		return text, nil
	}
}

// addTool takes a definition that comes twice only once.
func addTool(entry *catalogstore.Entry, definition wire.Value, maxTools int) error {
	tool, err := toolOf(definition)
	if err != nil {
		return err
	}
	switch i := slices.IndexFunc(entry.Tools, func(t catalogstore.Tool) bool { return t.Name == tool.Name }); {
	case i >= 0 && entry.Tools[i].Fingerprint != tool.Fingerprint:
		return errors.New("its server already has a different tool of that name")
	case i < 0 && len(entry.Tools) >= maxTools:
		return fmt.Errorf("its server has more than the limit of %d tools", maxTools)
	case i < 0:
		entry.Tools = append(entry.Tools, tool)
	}
	return nil
}

// Assess returns the record of a list of tools in any form that the classifier reads.
func Assess(name string, data []byte, maxTools int, now models.Instant) (catalogstore.Entry, error) {
	entry := catalogstore.Entry{Server: catalogstore.Server{Name: name, Scanned: now}}
	list, err := readList(data)
	if err != nil {
		return entry, err
	}
	for i, definition := range list.definitions {
		if err := addTool(&entry, definition.Raw, maxTools); err != nil {
			return entry, list.errorAt(i, err)
		}
	}
	describe(&entry)
	return entry, nil
}

// toolList is a file with the definitions in it.
type toolList struct {
	data        []byte
	definitions []risk.Definition
}

func readList(data []byte) (toolList, error) {
	definitions, err := risk.ReadDefinitions(data)
	if err == nil && len(definitions) == 0 {
		err = errors.New("the input contains no tools")
	}
	return toolList{data, definitions}, err
}

// errorAt names the line of a definition. Where reading has altered the text,
// as by taking comments out, it returns the definition's number instead.
func (l toolList) errorAt(index int, cause error) error {
	text, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), l.data) // what fails to decode is not found below
	start := 0
	end := 0
	for _, definition := range l.definitions[:index+1] {
		found := bytes.Index(text[end:], definition.Raw)
		if found < 0 {
			return fmt.Errorf("tool %d, %.80q: %w", index+1, l.definitions[index].Name, cause)
		}
		start = end + found
		end = end + found + len(definition.Raw)
	}
	line := 1 + max(bytes.Count(text[:start], []byte("\n")), bytes.Count(text[:start], []byte("\r")))
	return fmt.Errorf("line %d: the tool %.80q: %w", line, l.definitions[index].Name, cause)
}
