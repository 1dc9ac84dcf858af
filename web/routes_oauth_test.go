package web

var oauthArea = area{}
