package main

import (
	"toolgate/proxy"
	"toolgate/web/ops"
)

// accountFlags say who may have an account and how they sign in.
type accountFlags struct {
	Signup bool `default:"true" negatable:"" help:"Let anyone sign up."`
}

func (f accountFlags) applyTo(settings *ops.Settings, _ proxy.Site) error {
	settings.SignUpOpen = f.Signup
	return nil
}

// accountCommands are the operator's commands for accounts.
type accountCommands struct{}
