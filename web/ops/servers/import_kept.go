package servers

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/clientconfig"
	"toolgate/web/internal/core"
)

// ImportLife is how long the dashboard can show an import's result again.
const ImportLife = time.Hour

const importsMark models.MarkKind = "imports"

const maxKeptImports = 5

// KeptImport is the result of an import. It holds tokens and the file's own secrets,
// so it is stored under a key that only the browser or the API key's holder has.
type KeptImport struct {
	// ID is "" for a result that was not kept.
	ID         string
	Report     clientconfig.Report
	AgentToken string
	Expires    models.Instant
}

func importsMarkName(key *models.Keyring) string { return hex.EncodeToString(key.Derive("imports")) }

// ImportAndKeep is ImportServers for a browser. Importing a file again returns the tokens from the first time, and makes no second agent.
func (s *Service) ImportAndKeep(ctx context.Context, actor core.Actor, key *models.Keyring, spec ImportSpec) (KeptImport, error) {
	earlier, err := s.KeptImports(ctx, actor, key)
	if err != nil {
		return KeptImport{}, err
	}
	result, err := s.importServers(ctx, actor, spec, earlier)
	if err != nil || result.Report.Config == "" {
		return result, err
	}
	return s.keepImport(ctx, actor, key, earlier, result), nil
}

// ImportWithAPIKey is ImportServers for the holder of an API key. Importing a file again returns the agent from the first time.
func (s *Service) ImportWithAPIKey(ctx context.Context, actor core.Actor, apiKey string, spec ImportSpec) (clientconfig.Report, error) {
	// The prefix keeps this apart from the key's stored hash.
	secret := sha256.Sum256([]byte("imports " + apiKey))
	key, err := models.NewKeyring(secret[:])
	if err != nil {
		return clientconfig.Report{}, fmt.Errorf("derive the key for imports: %w", err)
	}
	earlier, err := s.KeptImports(ctx, actor, key)
	if err != nil {
		return clientconfig.Report{}, err
	}
	result, err := s.importServers(ctx, actor, spec, earlier)
	if err != nil || result.AgentToken == "" {
		return result.Report, err
	}
	// The API shows no result again, so only what identifies the agent is kept.
	agentOnly := KeptImport{Report: clientconfig.Report{Client: result.Report.Client}, AgentToken: result.AgentToken}
	for _, outcome := range result.Report.Servers {
		agentOnly.Report.Servers = append(agentOnly.Report.Servers, clientconfig.Outcome{Slug: outcome.Slug})
	}
	s.keepImport(ctx, actor, key, earlier, agentOnly)
	return result.Report, nil
}

func (s *Service) keepImport(ctx context.Context, actor core.Actor, key *models.Keyring, earlier []KeptImport, made KeptImport) KeptImport {
	made.ID = models.NewID("imp")
	made.Expires = models.At(s.store.Now().Add(ImportLife))
	kept := slices.Insert(earlier[:min(len(earlier), maxKeptImports-1)], 0, made)
	if err := s.keepImports(context.WithoutCancel(ctx), actor, key, kept); err != nil {
		// The tokens must reach the user now even if they cannot be shown again.
		s.log.Warn("an import's result could not be kept", "error", err)
		made.ID = ""
	}
	return made
}

func (s *Service) keepImports(ctx context.Context, actor core.Actor, key *models.Keyring, kept []KeptImport) error {
	plain, err := json.Marshal(kept)
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	value := base64.StdEncoding.EncodeToString(key.Seal(plain, actor.Member.ID))
	mark := models.Mark{Kind: importsMark, Name: importsMarkName(key), Value: value}
	return s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error { return tx.PutMark(mark, ImportLife) })
}

// KeptImports lists the results that a browser's key opens, newest first. A nil key opens none.
func (s *Service) KeptImports(ctx context.Context, actor core.Actor, key *models.Keyring) ([]KeptImport, error) {
	if err := actor.Require(models.ManageServers); err != nil || key == nil {
		return nil, err
	}
	mark, err := core.Read(ctx, s.store, actor).Mark(importsMark, importsMarkName(key))
	if errors.Is(err, models.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("load kept imports: %w", err)
	}
	sealed, err := base64.StdEncoding.DecodeString(mark.Value)
	if err != nil {
		return nil, fmt.Errorf("decode kept imports: %w", err)
	}
	plain, err := key.Unseal(sealed, actor.Member.ID)
	if err != nil {
		return nil, nil //nolint:nilerr // they were kept for an earlier membership
	}
	var kept []KeptImport
	if err := json.Unmarshal(plain, &kept); err != nil {
		return nil, fmt.Errorf("decode kept imports: %w", err)
	}
	return slices.DeleteFunc(kept, func(each KeptImport) bool { return each.Expires.Passed(s.store.Now()) }), nil
}

// ForgetImports deletes the results that a browser's key opens.
func (s *Service) ForgetImports(ctx context.Context, actor core.Actor, key *models.Keyring) error {
	if err := actor.Require(models.ManageServers); err != nil || key == nil {
		return err
	}
	err := s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error { return tx.DeleteMark(importsMark, importsMarkName(key)) })
	return core.IfMissing(err, nil)
}

// earlierConnector returns the outcome of an earlier import of the same command, if its token is still the server's.
func (run importRun) earlierConnector(store *models.TeamStore, server models.Server, launch clientconfig.Launch) *clientconfig.Outcome {
	connection, err := store.ConnectionFor(server.ID, server.Holder(run.actor.Member.ID))
	if err != nil {
		return nil
	}
	for _, kept := range run.earlier {
		for _, outcome := range kept.Report.Servers {
			sameCommand := outcome.Command == clientconfig.Command(run.actor.BaseURL, outcome.ConnectorToken, launch.Text)
			if sameCommand && models.HashToken(outcome.ConnectorToken) == connection.TokenHash {
				return &outcome
			}
		}
	}
	return nil
}

// earlierAgent returns the agent and token that an earlier import of one of the same servers made for the
// same client, if that token still works and the agent has exactly the usable servers (nil for all).
func (run importRun) earlierAgent(store *models.TeamStore, report clientconfig.Report, usable []string) (name, token string, err error) {
	agents, err := store.Agents()
	if err != nil {
		return "", "", fmt.Errorf("list agents: %w", err)
	}
	servers, err := store.Servers()
	if err != nil {
		return "", "", fmt.Errorf("list servers: %w", err)
	}
	for _, kept := range run.earlier {
		at := slices.IndexFunc(agents, func(agent models.Agent) bool { return agent.TokenHash == models.HashToken(kept.AgentToken) })
		if at < 0 || kept.Report.Client != report.Client || !shareServer(kept.Report, report) {
			continue
		}
		agent := agents[at]
		sameSlugs := slices.Equal(slices.Sorted(slices.Values(agent.ServerSlugs(servers))), slices.Sorted(slices.Values(usable)))
		if agent.AllServers == (usable == nil) && (agent.AllServers || sameSlugs) {
			return agent.Name, kept.AgentToken, nil
		}
	}
	return "", "", nil
}

func shareServer(a, b clientconfig.Report) bool {
	return slices.ContainsFunc(a.Servers, func(one clientconfig.Outcome) bool {
		return one.Slug != "" && slices.ContainsFunc(b.Servers, func(other clientconfig.Outcome) bool { return other.Slug == one.Slug })
	})
}
