// Package sso asks the operator's OpenID Connect provider who a visitor is. It
// knows nothing of accounts. The provider is the operator's own choice, so it is
// not behind the egress guard.
package sso

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const requestTimeout = 15 * time.Second

// Provider is found at first use, so that its being down cannot keep Toolgate from starting.
type Provider struct {
	// Name is what the sign-in button calls it.
	Name                           string
	Issuer, ClientID, ClientSecret string
	// TrustedDomains are those whose addresses the provider's admins assign, in lower case and separated by spaces.
	TrustedDomains string

	discovered atomic.Pointer[oidc.Provider]
}

// Flow is what a browser keeps while it is away at the provider.
type Flow struct{ State, Nonce, Verifier, RedirectURL string }

// Person is who the provider says the visitor is.
type Person struct {
	Issuer, Subject, Email string
	EmailVerified          bool
	// TrustedDomain says that the operator vouches for the address, whether or not the provider does.
	TrustedDomain bool
}

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: requestTimeout})
}

func (p *Provider) discover(ctx context.Context, redirectURL string) (found *oidc.Provider, config *oauth2.Config, err error) {
	found = p.discovered.Load()
	if found == nil {
		if found, err = oidc.NewProvider(ctx, p.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discovery: %w", err)
		}
		p.discovered.Store(found)
	}
	return found, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: redirectURL, Scopes: []string{oidc.ScopeOpenID, "email", "profile"}}, nil
}

// Begin returns the provider's page to send the browser to.
func (p *Provider) Begin(ctx context.Context, redirectURL string) (string, Flow, error) {
	flow := Flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL}
	_, config, err := p.discover(withClient(ctx), redirectURL)
	if err != nil {
		return "", flow, err
	}
	return config.AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), flow, nil
}

// Finish trades the code that the browser brought back, and checks the ID token.
func (p *Provider) Finish(ctx context.Context, flow Flow, code string) (Person, error) {
	ctx = withClient(ctx)
	found, config, err := p.discover(ctx, flow.RedirectURL)
	if err != nil {
		return Person{}, err
	}
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(flow.Verifier))
	if err != nil {
		return Person{}, fmt.Errorf("the token request: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Person{}, fmt.Errorf("the ID token: %w", err)
	}
	var got claims
	if err := token.Claims(&got); err != nil {
		return Person{}, fmt.Errorf("the ID token's claims: %w", err)
	}
	if token.Nonce != flow.Nonce || token.Subject == "" || (got.Party != "" && got.Party != p.ClientID) {
		return Person{}, errors.New("the ID token is for another sign-in or another client, or names nobody")
	}
	// In the code flow Okta leaves email_verified to the UserInfo endpoint.
	if (got.Email == "" || (got.Verified == nil && got.DomainVerified == nil)) && found.UserInfoEndpoint() != "" {
		if got, err = askUserInfo(ctx, found, tokens, token.Subject); err != nil {
			return Person{}, fmt.Errorf("the UserInfo request: %w", err)
		}
	}
	_, domain, _ := strings.Cut(got.Email, "@")
	return Person{
		Issuer:        p.Issuer,
		Subject:       token.Subject,
		Email:         got.Email,
		EmailVerified: got.emailVerified(),
		TrustedDomain: slices.Contains(strings.Fields(p.TrustedDomains), strings.ToLower(domain)),
	}, nil
}

func askUserInfo(ctx context.Context, found *oidc.Provider, tokens *oauth2.Token, subject string) (got claims, err error) {
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return got, err
	}
	if info.Subject != subject {
		return got, errors.New("it describes someone else")
	}
	err = info.Claims(&got)
	return got, err
}

type claims struct {
	Party    string       `json:"azp"`
	Email    string       `json:"email"`
	Verified *lenientBool `json:"email_verified"`
	// DomainVerified is what Entra sends instead, and only when its app registration asks.
	DomainVerified *lenientBool `json:"xms_edov"`
}

func (c claims) emailVerified() bool {
	if c.Verified != nil {
		return bool(*c.Verified)
	}
	return c.DomainVerified != nil && bool(*c.DomainVerified)
}

// lenientBool is a boolean, which some providers send as a string.
type lenientBool bool

func (t *lenientBool) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(strings.Trim(string(data), `"`))
	*t = text == "true" || text == "1"
	return nil
}
