package oauth

import (
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/site"
	"toolgate/web/internal/agents"
)

var verifierForm = regexp.MustCompile(`^[\w.~-]{43,128}$`)

// readForm takes parameters from the body alone, since a URL ends up in logs.
func readForm(r *http.Request, required string) error {
	err := r.ParseForm()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSlowBody
	}
	if err != nil || r.PostForm.Get(required) == "" {
		return refuse(invalidRequest, "The body must be application/x-www-form-urlencoded, with %s.", required)
	}
	return checkNoDuplicates(r.PostForm)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) (err error) {
	if err := readForm(r, "grant_type"); err != nil {
		return err
	}
	var consent models.Consent
	var refreshToken string
	switch r.PostForm.Get("grant_type") {
	case grantCode:
		consent, refreshToken, err = s.redeem(r)
	case grantRefresh:
		consent, refreshToken, err = s.refresh(r)
	default:
		return refuse("unsupported_grant_type", "The grant_type must be %s or %s.", grantCode, grantRefresh)
	}
	if err != nil {
		return err
	}
	accessToken, err := s.tokens.NewAccessToken(consent.TeamID, consent.AgentID, consent.Client.ID, consent.Resource)
	if err != nil {
		return err
	}
	_, endpoint, _ := strings.Cut(consent.Resource, site.PathPrefix)
	writeJSON(w, http.StatusOK, struct {
		AccessToken  string `json:"access_token"`
		Type         string `json:"token_type"`
		ExpiresIn    int    `json:"expires_in"`
		RefreshToken string `json:"refresh_token"`
		Scope        string `json:"scope"`
	}{accessToken, "Bearer", int(proxy.AccessTokenLife.Seconds()), refreshToken, proxy.ScopeOf(endpoint)})
	return nil
}

// redeem checks everything before it spends the code, so that someone who has only
// seen the code can neither use it nor get the agent revoked with it.
func (s *Server) redeem(r *http.Request) (consent models.Consent, refreshToken string, err error) {
	if consent, err = s.agents.ConsentByCode(r.Context(), r.PostForm.Get("code")); err != nil {
		return consent, "", err
	}
	if err := s.checkClient(r, consent.Client); err != nil {
		return consent, "", err
	}
	if err := checkResource(r, consent); err != nil {
		return consent, "", err
	}
	verifier := r.PostForm.Get("code_verifier")
	if !verifierForm.MatchString(verifier) || oauth2.S256ChallengeFromVerifier(verifier) != consent.Challenge {
		return consent, "", refuse(invalidGrant, "The code_verifier does not match the code_challenge.")
	}
	if redirect := r.PostForm.Get("redirect_uri"); redirect != "" && redirect != consent.RedirectURI {
		return consent, "", refuse(invalidGrant, "The redirect_uri is not the one that the code was sent to.")
	}
	refreshToken, err = s.agents.RedeemCode(r.Context(), consent)
	return consent, refreshToken, err
}

func (s *Server) refresh(r *http.Request) (consent models.Consent, refreshToken string, err error) {
	presented := r.PostForm.Get(grantRefresh)
	if consent, err = s.agents.ConsentByToken(r.Context(), presented); err != nil {
		return consent, "", err
	}
	if err := s.checkClient(r, consent.Client); err != nil {
		return consent, "", err
	}
	if err := checkResource(r, consent); err != nil {
		return consent, "", err
	}
	refreshToken, err = s.agents.RotateRefreshTokenFrom(r.Context(), consent, presented, s.site.ClientAddress(r))
	return consent, refreshToken, err
}

func checkResource(r *http.Request, consent models.Consent) error {
	if asked := r.PostForm.Get("resource"); asked != "" && canonicalResource(asked) != consent.Resource {
		return refuse(invalidTarget, "The consent was given for another resource.")
	}
	return nil
}

// revoke ends the whole consent, whichever of its tokens is given.
func (s *Server) revoke(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(r, "token"); err != nil {
		return err
	}
	// A token that is already worthless counts as revoked.
	if err := s.endConsent(r); err != nil && !errors.Is(err, agents.ErrGrantEnded) {
		return err
	}
	writeJSON(w, http.StatusOK, struct{}{})
	return nil
}

func (s *Server) endConsent(r *http.Request) error {
	token := r.PostForm.Get("token")
	consent, err := s.agents.ConsentByToken(r.Context(), token)
	if errors.Is(err, agents.ErrGrantEnded) {
		consent, err = s.agents.ConsentByAccessToken(r.Context(), token)
	}
	if err != nil {
		return err
	}
	if err := s.checkClient(r, consent.Client); err != nil {
		return err
	}
	return s.agents.EndConsent(r.Context(), consent)
}
