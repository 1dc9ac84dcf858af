package condition

import (
	"errors"
	"fmt"
	"net/mail"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/net/idna"
)

// maxAddress bounds the paths, URLs and addresses that helpers take apart.
const maxAddress = 64 << 10

var (
	driveLetter  = regexp.MustCompile(`^[A-Za-z]:`)
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	hostName     = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
)

func helpers() []cel.EnvOption {
	one := []*cel.Type{cel.StringType}
	two := []*cel.Type{cel.StringType, cel.StringType}
	part := func(name string, of func(string) (string, error)) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, one, cel.StringType, cel.UnaryBinding(func(a ref.Val) ref.Val {
			if len(a.(types.String)) > maxAddress {
				return tooLong(name)
			}
			return textOrError(of(string(a.(types.String))))
		})))
	}
	test := func(name string, holds func(a, b string) (bool, error)) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, two, cel.BoolType, cel.BinaryBinding(func(a, b ref.Val) ref.Val {
			if len(a.(types.String)) > maxAddress {
				return tooLong(name)
			}
			answer, err := holds(string(a.(types.String)), string(b.(types.String)))
			if err != nil {
				return types.WrapErr(err)
			}
			return types.Bool(answer)
		})))
	}
	method := func(name string, change func(string) string) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload(name, one, cel.StringType, cel.UnaryBinding(func(a ref.Val) ref.Val {
			return types.String(change(string(a.(types.String))))
		})))
	}
	return []cel.EnvOption{
		test("inFolder", inFolder),
		test("inDomain", inDomain),
		part("urlHost", urlHost),
		part("emailDomain", emailDomain),
		method(
			"lowerAscii",
			shiftASCII(unicode.ToLower),
		),
		method("upperAscii", shiftASCII(unicode.ToUpper)),
		method("trim", strings.TrimSpace),
		cel.Function("split", cel.MemberOverload("split", two, cel.ListType(cel.StringType), cel.BinaryBinding(split))),
	}
}

func tooLong(helper string) ref.Val {
	return types.NewErr("%s takes at most %d bytes", helper, maxAddress)
}

func textOrError(text string, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

func shiftASCII(shift func(rune) rune) func(string) string {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return shift(r)
		}, text)
	}
}

func split(text, separator ref.Val) ref.Val {
	parts := strings.SplitN(string(text.(types.String)), string(separator.(types.String)), maxMembers+1)
	if len(parts) > maxMembers {
		return types.NewErr("split returns more than %d parts", maxMembers)
	}
	return types.NewStringList(types.DefaultTypeAdapter, parts)
}

// inFolder is an error wherever the answer depends on the server, so that it
// is safe both to allow by and to deny by.
func inFolder(file, folder string) (bool, error) {
	if strings.ContainsRune(file, 0) || strings.HasPrefix(file, "~") || file != strings.TrimSpace(file) || strings.Contains(file, "://") {
		return false, fmt.Errorf("%s is not a plain path", excerpt(file))
	}
	slashed := strings.ReplaceAll(file, `\`, "/")
	if driveLetter.MatchString(folder) {
		if !driveLetter.MatchString(file) || !strings.HasPrefix(slashed[2:], "/") || strings.Contains(slashed, ".. ") {
			return false, fmt.Errorf("the path %s must be a plain one that starts with a drive", excerpt(file))
		}
		folder = strings.ToLower(strings.ReplaceAll(folder, `\`, "/"))
		inside, err := under("/"+strings.ToLower(slashed[2:]), "/"+folder[2:])
		return inside && strings.EqualFold(file[:1], folder[:1]), err
	}
	inside, err := under(file, folder)
	if other, otherErr := under(slashed, folder); err == nil && (otherErr != nil || other != inside) {
		return false, fmt.Errorf("where %s leads depends on how the server reads a backslash", excerpt(file))
	}
	return inside, err
}

func under(file, folder string) (bool, error) {
	file = path.Clean(file)
	folder = path.Clean(folder)
	switch {
	case path.IsAbs(folder) && !path.IsAbs(file):
		return false, fmt.Errorf("the path %s must be absolute", excerpt(file))
	case path.IsAbs(file) && !path.IsAbs(folder), strings.HasPrefix(file+"/", "../"):
		return false, fmt.Errorf("the path %s must be relative and stay below its start", excerpt(file))
	}
	return folder == "/" || folder == "." || strings.HasPrefix(file+"/", folder+"/"), nil
}

func urlHost(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Contains(address, `\`) {
		return "", fmt.Errorf("%s is not a URL with a scheme and a host", excerpt(address))
	}
	return canonicalHost(parsed.Hostname())
}

// canonicalHost refuses addresses such as 0x7f.1, which resolvers read differently.
func canonicalHost(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().WithZone("").String(), nil
	}
	if len(host) <= 1024 {
		name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
		name = strings.TrimSuffix(name, ".")
		if err == nil && hostName.MatchString(name) && !endsInNumber.MatchString(name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s is not a plain host name or address", excerpt(host))
}

func emailDomain(address string) (string, error) {
	if parsed, err := mail.ParseAddress(address); err == nil && strings.Count(address, "@") == 1 {
		// % and ! ask some relays to send the mail on elsewhere.
		if local, domain, _ := strings.Cut(parsed.Address, "@"); !strings.ContainsAny(local, "%!") {
			return canonicalHost(domain)
		}
	}
	return "", fmt.Errorf("%s is not one plain email address", excerpt(address))
}

func inDomain(host, domain string) (bool, error) {
	host, hostErr := canonicalHost(host)
	domain, domainErr := canonicalHost(domain)
	return strings.HasSuffix("."+host, "."+domain), errors.Join(hostErr, domainErr)
}

// givenMacro makes given(args.a.b) test that each step is there and not null.
func givenMacro() cel.Macro {
	return cel.GlobalMacro("given", 1, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		var test ast.Expr
		for at := args[0]; ; {
			holder, key, ok := step(at)
			if !ok {
				break
			}
			here := f.NewCall(operators.LogicalAnd, f.NewPresenceTest(f.Copy(holder), key),
				f.NewCall(operators.NotEquals, f.Copy(at), f.NewLiteral(types.NullValue)))
			if test != nil {
				here = f.NewCall(operators.LogicalAnd, here, test)
			}
			test = here
			at = holder
		}
		if test == nil {
			return nil, f.NewError(args[0].ID(), "given takes an argument's path, such as args.amount")
		}
		return test, nil
	})
}
