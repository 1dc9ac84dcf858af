package web

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/wire"
	"toolgate/views"
	"toolgate/web/internal/core"
)

// trialArguments builds the arguments from the form's fields, unless they were given as JSON.
func (r *request) trialArguments(tool models.Tool) ([]byte, error) {
	if raw := strings.TrimSpace(r.FormValue("arguments")); raw != "" {
		return []byte(raw), nil
	}
	arguments := wire.Object{}
	for i, parameter := range tool.Parsed().Parameters() {
		field := views.ArgumentField(i)
		typed := strings.ReplaceAll(r.FormValue(field), "\r\n", "\n")
		value := wire.Value(strings.TrimSpace(typed))
		switch {
		case typed == "":
			continue
		case slices.Contains(strings.Split(parameter.Type, " or "), "string"), parameter.Type == "" && !value.IsValid():
			value = wire.String(typed)
		case !value.IsValid():
			return nil, core.Invalidf(field, "This must be %s.", describeType(parameter.Type))
		}
		arguments = arguments.With(parameter.Name, value)
	}
	return arguments.JSON(), nil
}

func describeType(schemaType string) string {
	switch schemaType {
	case "number":
		return "a number, such as 12 or 0.5"
	case "integer":
		return "a whole number, such as 12"
	case "array":
		return `a JSON list, such as ["a", "b"]`
	case "object":
		return `a JSON object, such as {"id": 1}`
	}
	return "JSON of the type " + schemaType
}

func (s *Site) tryTool(r *request) error {
	tool, _, err := s.ops.Tools.Tool(r.ctx, r.actor, r.Param("tool"))
	if err != nil {
		return err
	}
	// A waiting call asks every few seconds, and is sent again only once it has an answer.
	if waitingOn := r.FormValue("waiting_on"); waitingOn != "" {
		approval, err := s.ops.Approvals.Approval(r.ctx, r.actor, waitingOn)
		if err != nil {
			return err
		}
		if approval.Status == models.Pending {
			return r.NoContent(http.StatusNoContent)
		}
		if approval.Status != models.Approved && approval.Status != models.Rejected {
			return r.redirectWithResult(nil, "The request is no longer waiting.", r.path("approvals", waitingOn))
		}
	}
	var trial views.Trial
	show := s.showTool(r, func(page *views.ToolDetail, form views.Form) {
		page.TrialForm = form
		page.Trial = trial
	})
	if trial.Arguments, err = r.trialArguments(tool); err != nil {
		return redisplayForm(r, err, show)
	}
	if trial.TrialResult, err = s.ops.Tools.TryTool(r.ctx, r.actor, tool.ID, trial.Arguments); err != nil {
		return redisplayForm(r, err, show)
	}
	return show(http.StatusOK, views.Form{Values: r.Request().PostForm})
}
