package web

// The page of consent names its team in a query, so consent_test.go tries it as
// nobody, as an outsider and without its form token.
var oauthArea = area{public: []string{"GET /oauth/authorize", "POST /oauth/authorize"}}
