package repair

import (
	"net/url"
	"strconv"
	"strings"

	"toolgate/proxy/wire"
)

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// hasRefLoop reports whether following $refs alone comes back to one of them, which overflows a validator's stack.
func hasRefLoop(schema wire.Value) bool {
	targets := map[string]string{}
	collectRefs(schema, "#", 0, targets)
	// Each place is followed once. One that an earlier chain has passed leads to no loop.
	chainOf := map[string]string{}
	for start := range targets {
		place := start
		for targets[place] != "" && chainOf[place] == "" {
			chainOf[place] = start
			place = targets[place]
		}
		if chainOf[place] == start {
			return true
		}
	}
	return false
}

// collectRefs maps the JSON pointer of each object that has a $ref to its target.
func collectRefs(value wire.Value, pointer string, depth int, targets map[string]string) {
	if depth > 2*maxSchemaDepth {
		return
	}
	for i, item := range wire.AsArray(value) {
		collectRefs(item, pointer+"/"+strconv.Itoa(i), depth+1, targets)
	}
	for _, member := range wire.AsObject(value) {
		if ref, isText := wire.AsString(member.Value); isText && member.Name == "$ref" {
			targets[pointer], _ = url.PathUnescape(ref) // the library has refused one that is badly escaped
		} else if is(member.Value, object+array) {
			collectRefs(member.Value, pointer+"/"+pointerEscapes.Replace(member.Name), depth+1, targets)
		}
	}
}
