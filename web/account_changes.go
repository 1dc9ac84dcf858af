package web

import (
	"net/http"

	"toolgate/views"
	"toolgate/web/ops/accounts"
)

func (s *Site) accountChangeRoutes() {
	s.router.POST("/account/email", s.forUser(s.changeEmail))
	s.router.POST("/account/email/cancel", s.forUser(func(r *request) error {
		err := s.ops.Accounts.CancelEmailChange(r.ctx, r.signIn.UserID)
		return r.redirectWithResult(err, "Your address stays as it is.", accountPath)
	}))
	s.router.GET(accounts.NewEmailPath, s.forUser(func(r *request) error {
		return r.show(http.StatusOK, views.ConfirmAddressPage(accounts.NewEmailPath, r.QueryParam("token")))
	}))
	s.router.POST(accounts.NewEmailPath, s.forUser(func(r *request) error {
		email, err := s.ops.Accounts.ConfirmNewEmail(r.ctx, r.signIn.UserID, r.FormValue("token"))
		return r.redirectWithResult(err, "Your address is now "+email+".", accountPath)
	}))
	s.router.GET("/account/delete", s.forUser(func(r *request) error { return s.showDeleteAccount(r)(http.StatusOK, views.Form{}) }))
	s.router.POST("/account/delete", s.forUser(s.deleteAccount))
}

func (s *Site) changeEmail(r *request) error {
	waiting, err := s.ops.Accounts.ChangeEmail(r.ctx, r.signIn, r.FormValue("email_password"), r.FormValue("email"))
	if err != nil {
		return redisplayForm(r, err, s.showAccount(r))
	}
	if waiting {
		return r.redirectWithResult(nil, "A link is on its way to the new address. The change applies when you open it.", accountPath)
	}
	return r.redirectWithResult(nil, "Your address is changed. Sign in with the new one from now on.", accountPath)
}

func (s *Site) showDeleteAccount(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		user, err := s.ops.Accounts.User(r.ctx, r.signIn.UserID)
		if err != nil {
			return err
		}
		teams, err := s.ops.Accounts.Departure(r.ctx, user.ID)
		if err != nil {
			return err
		}
		page := views.AccountDeletion{User: user, Left: teams.Left, Deleted: teams.Deleted, Blocking: teams.Blocking, Form: form}
		return r.show(status, views.DeleteAccountPage(page))
	}
}

func (s *Site) deleteAccount(r *request) error {
	err := s.ops.Accounts.DeleteAccount(r.ctx, r.signIn, r.FormValue("password"), r.FormValue("confirm"), r.Request().PostForm["teams"])
	if err != nil {
		return redisplayForm(r, err, s.showDeleteAccount(r))
	}
	s.cookies.Clear(r.Response())
	return redirect(r, "/login?deleted=1")
}
