package web

import (
	"fmt"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/internal/apikeys"
	"toolgate/web/signin"
)

func (s *Site) createAPIKey(r *request) error {
	_, secret, err := s.ops.APIKeys.CreateAPIKey(r.ctx, r.actor,
		apikeys.KeySpec{Name: r.FormValue("name"), Role: models.Role(r.FormValue("role")), Expires: r.expiry()})
	if err != nil {
		return redisplayForm(r, err, s.showSettings(r))
	}
	return r.redirectWith(signin.Flash{Secret: secret}, r.path("settings")+"#api-keys")
}

func (s *Site) revokeAPIKey(r *request) error {
	page := r.path("settings")
	descendants, err := s.ops.APIKeys.KeysMadeWith(r.ctx, r.actor, r.Param("key"))
	if err != nil {
		return err
	}
	if len(descendants) > 0 && !r.answered() {
		return r.ask(descendantsQuestion(r, descendants, page), "settings")
	}
	cascade := r.FormValue("cascade") != ""
	descendants, err = s.ops.APIKeys.RevokeKeyFamily(r.ctx, r.actor, r.Param("key"), cascade)
	message := "The key is revoked."
	if len(descendants) > 0 && cascade {
		message += " So are the keys that were made with it: " + apikeys.Names(descendants) + "."
	} else if len(descendants) > 0 {
		message += " The keys that were made with it still work: " + apikeys.Names(descendants) + "."
	}
	return r.redirectWithResult(err, message, page)
}

func descendantsQuestion(r *request, descendants []models.APIKey, cancel string) views.Question {
	question := views.Question{
		Title:   "Revoke the keys that it made, too?",
		Text:    "This key was used to create these keys, directly or through one another. If it has leaked, they may be a stranger's.",
		Cancel:  cancel,
		Answers: []views.Answer{r.answer("Revoke all of them", "cascade", "on"), r.answer("Revoke only this key")},
	}
	for _, key := range descendants {
		question.Items = append(question.Items, fmt.Sprintf("%s (%s), with the role %s", key.Name, key.TokenHint, key.Role))
	}
	return question
}
