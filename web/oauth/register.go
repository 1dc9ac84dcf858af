package oauth

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/models"
)

const (
	registeredPrefix = "tgc_"
	secretPrefix     = "tgs_"
	maxClientIDBytes = 2000
	invalidMetadata  = "invalid_client_metadata"
)

// registration is what a registered client's id encodes. Anyone may register
// anything, so storing or signing it would prove nothing, and strangers could fill a table.
type registration struct {
	Name         string   `json:"n"`
	RedirectURIs []string `json:"r"`
	SecretHash   string   `json:"s,omitempty"`
	Nonce        string   `json:"u"`
}

// clientMetadata is the part of RFC 7591's that Toolgate reads, in a registration or a document.
type clientMetadata struct {
	Name         string   `json:"client_name,omitempty"`
	RedirectURIs []string `json:"redirect_uris"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
	GrantTypes   []string `json:"grant_types"`
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) error {
	var asked clientMetadata
	if err := json.UnmarshalRead(r.Body, &asked); errors.Is(err, os.ErrDeadlineExceeded) {
		return errSlowBody
	} else if err != nil {
		return refuse(invalidMetadata, "The body must be a JSON object of client metadata, of at most %d bytes.", maxBodyBytes)
	}
	// A client that offers several is left those that it can use here.
	asked.RedirectURIs = slices.DeleteFunc(asked.RedirectURIs, func(text string) bool { return s.usableRedirect(text) == nil })
	asked.AuthMethod = cmp.Or(asked.AuthMethod, authBasic)
	switch {
	case len(asked.RedirectURIs) == 0:
		return refuse("invalid_redirect_uri", redirectRule)
	case !slices.Contains([]string{authNone, authBasic, authPost}, asked.AuthMethod):
		return refuse(invalidMetadata, "token_endpoint_auth_method must be %s, %s or %s.", authNone, authBasic, authPost)
	case len(asked.GrantTypes) > 0 && !slices.Contains(asked.GrantTypes, grantCode):
		return refuse(invalidMetadata, "grant_types must include %s. A bot should use an agent's token.", grantCode)
	}
	asked.Name = plainName(asked.Name)
	asked.GrantTypes = []string{grantCode, grantRefresh}
	var secret models.Token
	var never *int
	if asked.AuthMethod != authNone {
		secret = models.NewToken(secretPrefix)
		never = new(0)
	}
	payload, err := json.Marshal(registration{asked.Name, asked.RedirectURIs, secret.Hash, rand.Text()[:12]})
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	id := registeredPrefix + base64.RawURLEncoding.EncodeToString(payload)
	if len(id) > maxClientIDBytes {
		return refuse(invalidMetadata, "The redirect URIs are too many or too long.")
	}
	writeJSON(w, http.StatusCreated, struct {
		clientMetadata
		ID            string   `json:"client_id"`
		Issued        int64    `json:"client_id_issued_at"`
		Secret        string   `json:"client_secret,omitempty"`
		SecretExpires *int     `json:"client_secret_expires_at,omitzero"`
		ResponseTypes []string `json:"response_types"`
	}{asked, id, s.clock.Now().Unix(), secret.Secret, never, []string{"code"}})
	return nil
}

func registeredClient(id string) (client models.OAuthClient, redirectURIs []string, err error) {
	var payload registration
	encoded, ours := strings.CutPrefix(id, registeredPrefix)
	plain, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ours || err != nil || json.Unmarshal(plain, &payload) != nil {
		return client, nil, refuse(invalidClient,
			"The client_id is not one that Toolgate issued. Remove the server from the client and add it again, with no client ID.")
	}
	return models.OAuthClient{
		ID:         id,
		Name:       cmp.Or(plainName(payload.Name), "An unnamed client"),
		SecretHash: payload.SecretHash,
	}, payload.RedirectURIs, nil
}

func plainName(name string) string {
	return models.Storable(
		strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r <= ' ' || (r >= 0x7f && r <= 0xa0) }), " "), 80)
}
