package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"toolgate/models"
	catalogstore "toolgate/models/catalog"
	"toolgate/proxy/upstream"
	"toolgate/web/ops/catalog"
)

type catalogCmd struct {
	Sync   catalogSyncCmd   `cmd:"" help:"Read the MCP Registry and scan the open servers that it lists."`
	Import catalogImportCmd `cmd:"" help:"Add servers from JSON Lines of tools, each with the name of its server."`
}

// syncFlags serve the command, and with a prefix the daily sync. What a scan
// finds is published, so the networks are not those that teams may use.
type syncFlags struct {
	Registry      string        `env:"TOOLGATE_CATALOG_REGISTRY" placeholder:"URL" help:"The registry to read. Default: the official MCP Registry."`
	AllowNetworks []string      `env:"TOOLGATE_CATALOG_ALLOW_NETWORKS" placeholder:"CIDR" help:"Loopback and private ranges in which listed servers may be scanned, and so made public."`
	Hosts         int           `env:"TOOLGATE_CATALOG_HOSTS" default:"8" help:"How many hosts are scanned at a time."`
	Pause         time.Duration `env:"TOOLGATE_CATALOG_PAUSE" default:"2s" help:"The wait between two servers on one host."`
	RescanAfter   time.Duration `env:"TOOLGATE_CATALOG_RESCAN_AFTER" default:"20h" help:"The minimum time between two scans of a server."`
}

func (f syncFlags) settings(maxTools int) (*catalog.Settings, error) {
	switch {
	case f.Hosts < 1 || maxTools < 1:
		return nil, errors.New("the catalogue's hosts and --max-tools must be greater than zero")
	case f.Pause < 0 || f.RescanAfter < 0:
		return nil, errors.New("the catalogue's pause and rescan-after cannot be negative")
	}
	registry, err := catalog.RegistryURL(cmp.Or(f.Registry, catalog.OfficialRegistry))
	if err != nil {
		return nil, err
	}
	networks, err := parseNetworks(f.AllowNetworks)
	if err != nil {
		return nil, err
	}
	return &catalog.Settings{Registry: registry, Guard: &upstream.Guard{Allowed: networks}, Hosts: f.Hosts, Pause: f.Pause,
		Fresh: f.RescanAfter, MaxTools: maxTools, Version: currentVersion()}, nil
}

// dailySyncFlags are the catalogue's part of serve.
type dailySyncFlags struct {
	Sync  bool      `help:"Sync the public catalogue once a day."`
	Flags syncFlags `embed:""`
}

// settings returns nil while the daily sync is off.
func (f dailySyncFlags) settings(maxTools int) (*catalog.Settings, error) {
	if !f.Sync {
		return nil, nil
	}
	return f.Flags.settings(maxTools)
}

// catalogStoreFlags say which install's catalogue a command fills.
type catalogStoreFlags struct {
	Store    storeFlags `embed:""`
	MaxTools int        `default:"5000" help:"Maximum number of tools on one server."`
}

func (f catalogStoreFlags) use(ctx context.Context, work func(store *models.Store, where string) error) error {
	config, where, err := f.Store.config()
	if err != nil {
		return err
	}
	store, err := models.Open(ctx, config)
	if err != nil {
		return err
	}
	if err = work(store, where); err != nil && ctx.Err() != nil {
		err = errors.New("interrupted; progress is saved, so run the same command again to resume")
	}
	return errors.Join(err, store.Close())
}

func changesText(tally catalogstore.Tally) string {
	return fmt.Sprintf(
		"%d added, %d updated, %d deleted",
		tally[catalogstore.Added],
		tally[catalogstore.Updated],
		tally[catalogstore.Deleted],
	)
}

type catalogSyncCmd struct {
	Flags    syncFlags         `embed:""`
	Egress   egressFlags       `embed:""`
	Full     bool              `help:"Read the whole registry, not only what changed."`
	ListOnly bool              `help:"Read the registry and scan nothing."`
	Target   catalogStoreFlags `embed:""`
}

func (c *catalogSyncCmd) Run(ctx context.Context, out *console) error {
	settings, err := c.Flags.settings(c.Target.MaxTools)
	if err != nil {
		return err
	}
	if err := c.Egress.useProxy(settings.Guard); err != nil {
		return err
	}
	settings.Full = c.Full
	settings.ListOnly = c.ListOnly
	return c.Target.use(ctx, func(store *models.Store, where string) error {
		syncer := catalog.Syncer{Settings: *settings, Store: store, Sleep: catalog.Sleep,
			Progress: func(line string) { _, _ = fmt.Fprintln(out.Err, line) }} // a sync is worth finishing unwatched
		done, err := syncer.Run(ctx)
		if err == nil {
			_, err = fmt.Fprintf(
				out.Out,
				"Synced the catalogue in %s.\nListings: %s, %d skipped.\nScans: %d done, %d failed, %d postponed.\n",
				where,
				changesText(done.Changes),
				done.Skipped,
				done.Scanned,
				done.Failed,
				done.Postponed,
			)
		}
		return err
	})
}

type catalogImportCmd struct {
	File   string            `arg:"" help:"JSON Lines of tools, or - for standard input."`
	Source string            `placeholder:"NAME" help:"The source of lines that name none. Default: the file's name."`
	Prune  bool              `help:"Delete servers of the file's sources that the file no longer has."`
	Target catalogStoreFlags `embed:""`
}

func (c *catalogImportCmd) Run(ctx context.Context, out *console) (err error) {
	file := catalog.Import{Source: c.Source, Prune: c.Prune, MaxTools: c.Target.MaxTools}
	if c.File == "-" {
		file.Data, err = io.ReadAll(out.In)
	} else {
		file.Source = cmp.Or(c.Source, filepath.Base(c.File))
		file.Data, err = os.ReadFile(c.File)
	}
	if err != nil {
		return err
	}
	return c.Target.use(ctx, func(store *models.Store, where string) error {
		done, err := file.Run(ctx, store)
		if err != nil {
			return fmt.Errorf("%s: %w", c.File, err)
		}
		_, err = fmt.Fprintf(
			out.Out,
			"Imported into the catalogue in %s.\nTools: %d. Servers: %d (%s).\n",
			where,
			done.Tools,
			done.Servers,
			changesText(done.Changes),
		)
		return err
	})
}
