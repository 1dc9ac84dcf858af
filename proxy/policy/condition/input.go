package condition

import (
	"strings"
	"time"
	"unsafe"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// Input is one call as conditions see it. It keeps what they have parsed of the
// arguments, so it serves one goroutine, and Args must not change meanwhile.
type Input struct {
	Name           string // of the tool or prompt, or the resource's URI as it came
	Category, Risk string
	Signals        []string
	Agent, Email   string
	Groups         []string
	Now            time.Time
	Args           []byte // a valid JSON object, or nothing
	ArgsUnknown    bool
	MaskedValue    string // a string that holds this is unknown

	args, uri ref.Val
}

func (in *Input) arguments() ref.Val {
	if in.args != nil {
		return in.args
	}
	// Viewing the bytes as a string lets a rule read a large value uncopied.
	raw := skipSpace(unsafe.String(unsafe.SliceData(in.Args), len(in.Args)))
	switch {
	case in.ArgsUnknown:
		in.args = unknown()
	case raw == "" || raw[0] == 'n':
		in.args = &object{}
	case raw[0] == '{':
		in.args = (&slot{raw: raw, mask: in.MaskedValue}).get()
	default:
		in.args = types.NewErr("the arguments are not a JSON object")
	}
	return in.args
}

func unknown() ref.Val { return types.NewUnknown(0, nil) }

type activation Input

func (a *activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return (*Input)(a).arguments(), true
	case "tool.name", "prompt.name":
		return types.String(a.Name), true
	case "tool.category":
		return types.String(a.Category), true
	case "tool.risk":
		return types.String(a.Risk), true
	case "tool.signals":
		return types.NewStringList(types.DefaultTypeAdapter, a.Signals), true
	case "agent.name":
		return types.String(a.Agent), true
	case "member.email":
		return types.String(a.Email), true
	case "member.groups":
		return types.NewStringList(types.DefaultTypeAdapter, a.Groups), true
	case "now":
		return types.Timestamp{Time: a.Now.UTC()}, true
	case "uri":
		if a.MaskedValue != "" && strings.Contains(a.Name, a.MaskedValue) {
			return unknown(), true
		}
		if a.uri == nil {
			a.uri = textOrError(normalizeURI(a.Name))
		}
		return a.uri, true
	}
	return nil, false
}
