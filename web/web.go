// Package web is Toolgate's HTTP face: it sends MCP traffic to the proxy and
// serves the dashboard and the API with Echo. Handlers read a request, call ops
// and render a view; they hold no rules of their own.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/budget"
	"toolgate/proxy/hookevent"
	"toolgate/proxy/site"
	"toolgate/views"
	"toolgate/web/api"
	"toolgate/web/internal/core"
	"toolgate/web/internal/scim"
	"toolgate/web/internal/slackapp"
	"toolgate/web/internal/turns"
	"toolgate/web/oauth"
	"toolgate/web/ops"
	"toolgate/web/signin"
)

// mcpHandler is what the site needs of the proxy.
type mcpHandler interface {
	http.Handler
	Draining() bool
}

// Site is the handler of everything that Toolgate serves.
type Site struct {
	mcp      mcpHandler
	hosts    site.Site
	ops      *ops.Features
	settings *ops.Settings
	oauth    *oauth.Server
	scim     http.Handler
	slack    http.Handler
	cookies  *signin.Cookies
	router   *echo.Echo
	turns    *turns.Queues
	log      *slog.Logger
	// inFlight is the proxy's budget, and may be nil.
	inFlight, uploads *budget.Budget

	now          func() time.Time
	pingDatabase func(context.Context) error
	downloadTeam func(echo.Context, core.Actor) error
}

// New wires the routes.
func New(gateway *proxy.Proxy, service *ops.Service) (*Site, error) {
	store := gateway.Store
	secure := strings.HasPrefix(gateway.Site.PublicURL, "https:")
	s := &Site{
		slack:        slackHandler(gateway, service.Features),
		mcp:          gateway,
		hosts:        gateway.Site,
		ops:          service.Features,
		settings:     &service.Settings,
		oauth:        oauth.New(gateway, service),
		scim:         scim.Handler(service.Features.Directory, gateway.Site.BaseURL, gateway.Log),
		cookies:      signin.New(store.Keys(), secure, store.Now),
		router:       echo.New(),
		turns:        new(turns.Queues),
		log:          gateway.Log,
		inFlight:     gateway.Budget,
		uploads:      budget.New(uploadBytes, largestBody(service.Settings.PolicyBytes), 0),
		now:          store.Now,
		pingDatabase: store.Ping,
		downloadTeam: func(c echo.Context, actor core.Actor) error { return api.DownloadTeam(c, service, actor) },
	}
	crossOrigin := http.NewCrossOriginProtection()
	if gateway.Site.PublicURL != "" {
		if err := crossOrigin.AddTrustedOrigin(gateway.Site.PublicURL); err != nil {
			return nil, fmt.Errorf("trust the public URL: %w", err)
		}
	}
	s.router.HTTPErrorHandler = s.showError
	s.router.Pre(middleware.RemoveTrailingSlash())
	s.router.Use(securityHeaders(secure), s.recoverPanic(), s.useTimeZone, s.validateRequest(crossOrigin))

	s.router.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	s.router.GET("/readyz", s.ready)
	s.router.GET(views.StaticPrefix+"*", echo.WrapHandler(views.Static()), middleware.Gzip())
	api.Mount(s.router, service, gateway.Site, gateway.Version)
	s.accountRoutes()
	s.overviewRoutes()
	s.serverRoutes()
	s.toolRoutes()
	s.toolListRoutes()
	s.patternRoutes()
	s.catalogRoutes()
	s.policyRoutes()
	s.agentRoutes()
	s.machineRoutes()
	s.consentRoutes()
	s.approvalRoutes()
	s.auditRoutes()
	s.exportRoutes()
	s.settingsRoutes()
	s.alertRoutes()
	s.gitRoutes()
	return s, nil
}

// ServeHTTP hands over what MCP clients send first, because browser middleware breaks it.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case site.NamesNoTeam(r.URL.Path):
		s.hosts.ExplainURL(w, r)
	case strings.HasPrefix(r.URL.Path, site.PathPrefix), strings.HasPrefix(r.URL.Path, hookevent.PathPrefix):
		s.mcp.ServeHTTP(w, r)
	default:
		s.serveOthers(w, r)
	}
}

func (s *Site) serveOthers(w http.ResponseWriter, r *http.Request) {
	ctx, release := context.WithCancel(r.Context())
	defer release()
	r = r.WithContext(core.WithBudget(ctx, s.inFlight))
	defer s.countBody(r).Release()
	switch {
	case strings.HasPrefix(r.URL.Path, scim.PathPrefix) && !s.hosts.ForeignHost(r):
		s.scim.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, slackapp.PathPrefix) && !s.hosts.ForeignHost(r):
		s.slack.ServeHTTP(w, r)
	case !s.oauth.Serve(w, r):
		s.router.ServeHTTP(w, r)
	}
}

func (s *Site) ready(c echo.Context) error {
	if s.mcp.Draining() {
		return c.String(http.StatusServiceUnavailable, "shutting down\n")
	}
	err := s.pingDatabase(c.Request().Context())
	if errors.Is(err, models.ErrDamaged) {
		s.log.Error("the database is damaged; stop Toolgate and restore a backup", "error", err)
		return c.String(http.StatusServiceUnavailable, "the database is damaged\n")
	}
	if err != nil {
		return c.String(http.StatusServiceUnavailable, "the database is not answering\n")
	}
	return c.String(http.StatusOK, "ok\n")
}
