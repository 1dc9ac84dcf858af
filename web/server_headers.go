package web

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/web/internal/core"
)

// curlHeader matches the option as it is copied out of a command that may go on in the next line.
var curlHeader = regexp.MustCompile(`^(?:(?:-H\s*|--header[ =]\s*)?(?:'([^']*)'|"([^"\\$` + "`" + `]*)"))\s*\\?$`)

// parseHeaders reads headers as HTTP, curl or a client's JSON file writes them. It takes off only the
// syntax around a value, and refuses a line on which that is in doubt. It returns nil for no header.
func parseHeaders(text string) (map[string]string, error) {
	var headers map[string]string
	if json.Unmarshal([]byte(text), &headers) == nil && len(headers) > 0 {
		return headers, nil
	}
	headers = nil
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if strings.Trim(line, "{},") == "" {
			continue
		}
		name, value, ok := parseHeaderLine(line)
		if _, twice := headers[name]; twice || !ok {
			return nil, core.Invalidf("headers", "Line %d must be a unique name, a colon and a value, "+
				"such as Authorization: Bearer <key>. Without quotes around it, the value is stored exactly as typed.", i+1)
		}
		if headers == nil {
			headers = map[string]string{}
		}
		headers[name] = value
	}
	return headers, nil
}

func parseHeaderLine(line string) (name, value string, ok bool) {
	var member map[string]string
	if json.Unmarshal([]byte("{"+strings.TrimSuffix(line, ",")+"}"), &member) == nil && len(member) == 1 {
		for name, value := range member {
			return name, value, true
		}
	}
	if quoted := curlHeader.FindStringSubmatch(line); quoted != nil {
		line = quoted[1] + quoted[2]
	}
	if bare, isOption := strings.CutPrefix(line, "-H "); isOption && !strings.ContainsAny(bare, `"'\$`) {
		line = bare
	}
	name, value, found := strings.Cut(line, ":")
	name = strings.TrimSpace(name)
	return name, strings.TrimSpace(value), found && !strings.ContainsAny(name, `"'{ `)
}
