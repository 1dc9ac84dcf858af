package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestTheHTTPAPIIsCompatibleWithEveryRelease(t *testing.T) {
	current := parseOpenAPI(t, team{instance: start(t)}.api(http.StatusOK, "GET /openapi.json", ""))
	forEachRelease(t, func(t *testing.T, folder string) {
		released := parseOpenAPI(t, readGzip(t, filepath.Join(folder, "openapi.json.gz")))
		for _, problem := range openAPIBreaks(released, current) {
			t.Error(problem)
		}
	})
}

type (
	apiRoute struct {
		Security    []map[string][]string
		Parameters  []apiParameter
		RequestBody apiBody
		Responses   map[string]apiBody
	}
	apiParameter struct {
		Name, In string
		Required bool
		Schema   *jsonschema.Schema
	}
	apiBody struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// parseOpenAPI returns the routes by method and path. A path parameter's name is left out, since no request holds it.
func parseOpenAPI(t *testing.T, text []byte) map[string]apiRoute {
	var document struct {
		Paths map[string]map[string]apiRoute
	}
	must(t, json.Unmarshal(text, &document))
	routes := map[string]apiRoute{}
	for path, methods := range document.Paths {
		for method, route := range methods {
			routes[strings.ToUpper(method)+" "+pathParameter.ReplaceAllString(path, "{}")] = route
		}
	}
	if len(routes) == 0 {
		t.Fatal("the document has no routes")
	}
	return routes
}

// direction says who writes a value. A client's input may only widen, and the server's output may only narrow.
type direction bool

const (
	clientInput  direction = true
	serverOutput direction = false
)

type apiProblems []string

func (p *apiProblems) add(where, format string, args ...any) {
	*p = append(*p, where+": "+fmt.Sprintf(format, args...))
}

func openAPIBreaks(released, current map[string]apiRoute) []string {
	var problems apiProblems
	for name, before := range released {
		after, found := current[name]
		if !found {
			problems.add(name, "route removed")
			continue
		}
		if len(before.Security) == 0 && len(after.Security) > 0 {
			problems.add(name, "now needs a key")
		}
		problems.compareSchemas(name+" parameters", clientInput, before.parameterSchema(), after.parameterSchema())
		problems.compareBodies(name+" request", clientInput, before.RequestBody, after.RequestBody)
		for status, body := range before.Responses {
			if _, found := after.Responses[status]; !found {
				problems.add(name, "status %s removed", status)
			}
			problems.compareBodies(name+" reply "+status, serverOutput, body, after.Responses[status])
		}
	}
	slices.Sort(problems)
	return problems
}

// parameterSchema presents the parameters outside the path as the fields of one object.
func (r apiRoute) parameterSchema() *jsonschema.Schema {
	object := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{}}
	for _, parameter := range r.Parameters {
		if parameter.In == "path" {
			continue
		}
		name := parameter.In + "." + parameter.Name
		object.Properties[name] = parameter.Schema
		if parameter.Required {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func (p *apiProblems) compareBodies(where string, flow direction, before, after apiBody) {
	for mediaType, content := range before.Content {
		p.compareSchemas(where+" "+mediaType, flow, content.Schema, after.Content[mediaType].Schema)
	}
	if flow == clientInput && len(before.Content) == 0 {
		for _, content := range after.Content {
			p.compareRequired(where, flow, new(jsonschema.Schema), content.Schema)
		}
	}
}

func (p *apiProblems) compareSchemas(where string, flow direction, before, after *jsonschema.Schema) {
	if before == nil {
		return
	}
	if after == nil {
		p.add(where, "removed")
		return
	}
	narrow, wide := orderByWidth(flow, before, after)
	if !allowsAll(typesOf(wide), typesOf(narrow)) {
		p.add(where, "type changed from %v to %v", typesOf(before), typesOf(after))
	}
	if flow == clientInput && !allowsAll(after.Enum, before.Enum) {
		p.add(where, "allowed values changed from %v to %v", before.Enum, after.Enum)
	}
	p.compareRequired(where, flow, before, after)
	p.compareSchemas(where+"[]", flow, before.Items, after.Items)
	p.compareSchemas(where+".*", flow, before.AdditionalProperties, after.AdditionalProperties)
	for _, name := range slices.Sorted(maps.Keys(before.Properties)) {
		p.compareSchemas(where+"."+name, flow, before.Properties[name], after.Properties[name])
	}
}

func (p *apiProblems) compareRequired(where string, flow direction, before, after *jsonschema.Schema) {
	narrow, wide := orderByWidth(flow, before, after)
	for _, name := range wide.Required {
		switch {
		case slices.Contains(narrow.Required, name):
		case flow == clientInput:
			p.add(where+"."+name, "now required")
		default:
			p.add(where+"."+name, "no longer always present")
		}
	}
}

// orderByWidth returns last the schema that must allow all that the other allows.
func orderByWidth(flow direction, before, after *jsonschema.Schema) (narrow, wide *jsonschema.Schema) {
	if flow == clientInput {
		return before, after
	}
	return after, before
}

func typesOf(schema *jsonschema.Schema) []string {
	if schema.Type != "" {
		return []string{schema.Type}
	}
	return schema.Types
}

// allowsAll reports whether wide has every item of narrow. As in JSON Schema, no list at all allows anything.
func allowsAll[T any](wide, narrow []T) bool {
	if len(wide) == 0 {
		return true
	}
	for _, item := range narrow {
		if !slices.ContainsFunc(wide, func(allowed T) bool { return reflect.DeepEqual(allowed, item) }) {
			return false
		}
	}
	return len(narrow) > 0
}

const sampleOpenAPI = `{"paths": {"/agents/{agent}": {
	"delete": {"responses": {"204": {}}},
	"put": {
		"parameters": [{"name": "agent", "in": "path", "required": true}, {"name": "note", "in": "query", "schema": {"type": "string"}}],
		"requestBody": {"content": {"application/json": {"schema": {"required": ["name"], "properties": {
			"name": {"type": "string"}, "mode": {"enum": ["active", "paused"]}, "groups": {"type": ["null", "array"]}}}}}},
		"responses": {"200": {"content": {"application/json": {"schema": {"required": ["id"], "properties": {
			"id": {"type": "string"},
			"labels": {"additionalProperties": {"type": "boolean"}},
			"tools": {"items": {"properties": {"calls": {"type": "integer"}}}}}}}}}}}}}}`

func TestHTTPAPIBreaksAreFound(t *testing.T) {
	const bodyWithReason = `"requestBody": {"content": {"application/json": {"schema": {"required": ["reason"]}}}},`
	for name, test := range map[string]struct{ old, replacement, want string }{
		"removed route":          {`/agents/`, `/clients/`, "PUT /agents/{}: route removed"},
		"removed method":         {`"delete"`, `"post"`, "DELETE /agents/{}: route removed"},
		"changed status":         {`"204"`, `"200"`, "status 204 removed"},
		"now needs a key":        {`"delete": {`, `"delete": {"security": [{"apiKey": []}],`, "now needs a key"},
		"removed parameter":      {`"note"`, `"comment"`, "query.note: removed"},
		"required parameter":     {`"in": "query"`, `"in": "query", "required": true`, "query.note: now required"},
		"changed media type":     {`application/json`, `text/plain`, "request application/json: removed"},
		"removed input":          {`"mode"`, `"state"`, ".mode: removed"},
		"required input":         {`["name"]`, `["name", "mode"]`, ".mode: now required"},
		"new required body":      {`"delete": {`, `"delete": {` + bodyWithReason, ".reason: now required"},
		"narrower input":         {`["null", "array"]`, `"array"`, ".groups: type changed"},
		"removed input value":    {`, "paused"`, ``, ".mode: allowed values changed"},
		"input values limited":   {`"name": {`, `"name": {"enum": ["a"], `, ".name: allowed values changed"},
		"removed nested output":  {`"calls"`, `"count"`, ".tools[].calls: removed"},
		"changed nested output":  {`"integer"`, `"string"`, ".tools[].calls: type changed"},
		"changed map values":     {`"boolean"`, `"string"`, ".labels.*: type changed"},
		"output may now be null": {`"id": {"type": "string"}`, `"id": {"type": ["null", "string"]}`, ".id: type changed"},
		"output now optional":    {`["id"]`, `[]`, ".id: no longer always present"},

		"new route":              {`"delete":`, `"get": {}, "delete":`, ""},
		"renamed path parameter": {`{agent}`, `{id}`, ""},
		"new optional input":     {`"mode":`, `"color": {}, "mode":`, ""},
		"new input value":        {`"paused"`, `"paused", "observe"`, ""},
		"input now optional":     {`["name"]`, `[]`, ""},
		"new output":             {`["id"], "properties": {`, `["id", "age"], "properties": {"age": {},`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, sampleOpenAPI, test.old)
			changed := strings.Replace(sampleOpenAPI, test.old, test.replacement, 1)
			wantProblem(t, openAPIBreaks(parseOpenAPI(t, []byte(sampleOpenAPI)), parseOpenAPI(t, []byte(changed))), test.want)
		})
	}
}
