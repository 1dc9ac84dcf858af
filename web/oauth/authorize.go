package oauth

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/site"
)

var challengeForm = regexp.MustCompile(`^[\w-]{43}$`)

// Request is a client's request for consent.
type Request struct {
	// Consent lacks only its agent and its code.
	Consent models.Consent
	// Team and Server are the slugs in the proxy URL. Server is "" for the hub.
	Team, Server string
	// Redirect is nil unless it is known to be the client's own.
	Redirect *url.URL

	state, issuer string
}

// ReadRequest checks the query of an authorization request. Its error is an *Error.
func (s *Server) ReadRequest(ctx context.Context, baseURL string, query url.Values) (request Request, err error) {
	request = Request{state: query.Get("state"), issuer: baseURL + proxy.IssuerPath}
	if !proxy.OffersOAuth(baseURL) {
		return request, refuse(invalidRequest, "OAuth needs HTTPS. Start Toolgate with an https:// --public-url, or use an agent's token.")
	}
	// The client is read first, so that the refusal of a repeated parameter can link back to it.
	clientErr := s.readClient(ctx, query, &request)
	if err := checkNoDuplicates(query); err != nil {
		return request, err
	}
	if clientErr != nil {
		return request, clientErr
	}
	request.Consent.Challenge = query.Get("code_challenge")
	switch {
	case query.Get("response_type") != "code":
		return request, refuse("unsupported_response_type", "The response_type must be code.")
	case query.Get("code_challenge_method") != "S256" || !challengeForm.MatchString(request.Consent.Challenge):
		return request, refuse(invalidRequest, "The client must use PKCE, with code_challenge_method S256.")
	}
	resource := query.Get("resource")
	for scope := range strings.FieldsSeq(query.Get("scope")) {
		if endpoint, ours := strings.CutPrefix(scope, proxy.ScopePrefix); ours && resource == "" {
			resource = baseURL + site.PathPrefix + endpoint
		}
	}
	request.Consent.Resource = canonicalResource(resource)
	path, here := strings.CutPrefix(request.Consent.Resource, baseURL)
	slugs := endpointPath.FindStringSubmatch(path)
	if !here || slugs == nil {
		return request, refuse(invalidTarget, "The resource must be one of this Toolgate's proxy URLs, such as %s.",
			baseURL+site.HubPath("your-team"))
	}
	request.Team = slugs[1]
	request.Server = slugs[2]
	return request, nil
}

func (s *Server) readClient(ctx context.Context, query url.Values, request *Request) (err error) {
	var registered []string
	switch id := query.Get("client_id"); {
	case id == "" || len(id) > maxClientIDBytes:
		return refuse(invalidRequest, "The client_id is missing or too long.")
	case strings.HasPrefix(id, "https://"):
		request.Consent.Client, registered, err = s.publishedOrLocalClient(ctx, id, query.Get("redirect_uri"))
	default:
		request.Consent.Client, registered, err = registeredClient(id)
	}
	if err != nil {
		return err
	}
	asked := query.Get("redirect_uri")
	if asked == "" && len(registered) == 1 {
		asked = registered[0]
	}
	if !slices.ContainsFunc(registered, func(known string) bool { return sameRedirect(known, asked) }) {
		return refuse(invalidRequest, "The redirect_uri is not one that the client registered.")
	}
	request.Consent.RedirectURI = asked
	request.Redirect = s.usableRedirect(asked)
	if request.Redirect == nil {
		return refuse(invalidRequest, redirectRule)
	}
	return nil
}

func checkNoDuplicates(parameters url.Values) error {
	for name, values := range parameters {
		if len(values) > 1 && name == "resource" {
			return refuse(invalidTarget, "A token is valid for one resource only.")
		}
		if len(values) > 1 {
			return refuse(invalidRequest, "The parameter %.40s is given twice.", url.QueryEscape(name))
		}
	}
	return nil
}

// canonicalResource drops what may differ between two spellings of one proxy URL.
func canonicalResource(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Fragment != "" || address.User != nil {
		return ""
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort) + strings.TrimSuffix(address.Path, "/")
}

// Granted returns the address that takes the browser back to the client with a code.
func (r Request) Granted(code string) string { return r.answer(url.Values{"code": {code}}) }

// Refused is Granted for an error. It returns "" if the client's address is in doubt.
func (r Request) Refused(why *Error) string {
	return r.answer(url.Values{"error": {why.Code}, "error_description": {why.Description}})
}

func (r Request) answer(parameters url.Values) string {
	if r.Redirect == nil {
		return ""
	}
	parameters.Set("iss", r.issuer)
	if r.state != "" {
		parameters.Set("state", r.state)
	}
	back := *r.Redirect
	back.RawQuery = strings.TrimPrefix(back.RawQuery+"&"+parameters.Encode(), "&")
	return back.String()
}
