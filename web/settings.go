package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops"
	"toolgate/web/signin"
)

func (s *Site) settingsRoutes() {
	s.get("/settings", func(r *request) error { return s.showSettings(r)(http.StatusOK, views.Form{}) })
	s.post("/settings/mode", s.setTeamMode)
	s.post("/settings/keeping", s.setKeeping)
	s.post("/settings/keys", s.createAPIKey)
	s.post("/settings/keys/:key/revoke", s.revokeAPIKey)
	s.post("/settings/members/:member/groups", s.setGroups)
	s.get("/admin-log", s.adminLog)
}

func (s *Site) showSettings(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		members, err := s.ops.Members(r.ctx, r.actor)
		var keys []models.APIKey
		var keysErr error
		if r.actor.Can(models.ManageTeam) {
			keys, keysErr = s.ops.APIKeys(r.ctx, r.actor)
		}
		if err := cmp.Or(err, keysErr); err != nil {
			return err
		}
		return r.show(status, views.SettingsPage(views.TeamSettings{Members: members, Keys: keys, NewKey: r.flash.Secret, KeyForm: form}))
	}
}

func (s *Site) setTeamMode(r *request) error {
	return r.after(s.ops.SetTeamMode(r.ctx, r.actor, r.mode()), "The team is now "+views.ModeLabel(r.mode())+".", r.path("settings"))
}

func (s *Site) setKeeping(r *request) error {
	spec := ops.KeepingSpec{Arguments: r.FormValue("arguments")}
	if days, err := strconv.Atoi(r.FormValue("retention_days")); err == nil {
		spec.RetentionDays = &days
	}
	_, err := s.ops.SetKeeping(r.ctx, r.actor, spec)
	return r.after(err, "Saved. Records that exist keep what they hold.", r.path("settings"))
}

func (s *Site) createAPIKey(r *request) error {
	_, secret, err := s.ops.CreateAPIKey(r.ctx, r.actor, r.FormValue("name"))
	if err != nil {
		return retry(r, err, s.showSettings(r))
	}
	return r.redirectWith(signin.Flash{Secret: secret}, r.path("settings")+"#api-keys")
}

func (s *Site) revokeAPIKey(r *request) error {
	return r.after(s.ops.RevokeAPIKey(r.ctx, r.actor, r.Param("key")), "The key is revoked.", r.path("settings"))
}

func (s *Site) setGroups(r *request) error {
	err := s.ops.SetMemberGroups(r.ctx, r.actor, r.Param("member"), strings.Split(r.FormValue("groups"), ","))
	return r.after(err, "The groups are saved.", r.path("settings"))
}

func (s *Site) adminLog(r *request) error {
	events, err := s.ops.AdminLog(r.ctx, r.actor, number(r.QueryParam("before")), recordsPerPage)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.AdminLogPage(events))
}
