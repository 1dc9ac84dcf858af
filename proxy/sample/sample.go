// Package sample is a small shop and its mailbox behind real MCP servers, for trying Toolgate
// with nothing else at hand. Each team has a shop of its own. It is reached only
// inside the process, and knows nothing of policies.
package sample

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/background"
)

// URL stands in for the sample's address, which is never dialled.
const URL = "http://sample.invalid/mcp"

// Server serves every team's shop.
type Server struct {
	store   *models.Store
	handler http.Handler
}

type teamKey struct{}

func teamOf(ctx context.Context) string {
	teamID, _ := ctx.Value(teamKey{}).(string)
	return teamID
}

// New makes the server. It is stateless, so any replica serves any request.
func New(store *models.Store) *Server {
	s := &Server{store: store}
	server := mcp.NewServer(&mcp.Implementation{Name: "Sample shop", Version: "1"}, &mcp.ServerOptions{
		Instructions: "A small coffee gear shop with made-up data. Amounts are in cents.",
		Capabilities: &mcp.ServerCapabilities{
			Tools:     &mcp.ToolCapabilities{ListChanged: true},
			Prompts:   &mcp.PromptCapabilities{},
			Resources: &mcp.ResourceCapabilities{},
		},
	})
	server.AddReceivingMiddleware(recoverPanics)
	s.addTools(server)
	s.addResourceAndPrompt(server)
	inbox := newInbox()
	byPath := func(r *http.Request) *mcp.Server {
		if r.URL.Path == inboxPath {
			return inbox
		}
		return server
	}
	s.handler = mcp.NewStreamableHTTPHandler(byPath, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
	return s
}

// recoverPanics is needed because the SDK runs each handler in a goroutine of its own.
func recoverPanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		panicked := background.Catch(func() error {
			result, err = next(ctx, method, request)
			return nil
		})
		if panicked != nil {
			slog.Error("the sample shop failed", "error", panicked)
			return nil, errors.New("the sample shop had an internal error")
		}
		return result, err
	}
}

// ForTeam returns the handler of one team's shop.
func (s *Server) ForTeam(teamID string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), teamKey{}, teamID)))
	})
}

func (s *Server) addResourceAndPrompt(server *mcp.Server) {
	const uri = "shop://catalogue"
	server.AddResource(&mcp.Resource{URI: uri, Name: "catalogue", Description: "The products on sale.", MIMEType: "application/json"},
		func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			current, err := s.read(ctx)
			if err != nil {
				return nil, err
			}
			text, err := json.Marshal(current.Products)
			return &mcp.ReadResourceResult{
				Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "application/json", Text: string(text)}},
			}, err
		})
	server.AddPrompt(&mcp.Prompt{Name: "review_order", Description: "Decide whether an order should be refunded.",
		Arguments: []*mcp.PromptArgument{{Name: "order_id", Required: true}}},
		func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := fmt.Sprintf("Look up order %q and say whether it can still be refunded.", request.Params.Arguments["order_id"])
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
		})
}
