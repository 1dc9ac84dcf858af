package web

var serverArea = area{}
