package ui

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
)

// policy lets the page load its own files and ask its own server. No script may write markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var safeHeaders = map[string]string{
	"Content-Security-Policy":      policy,
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// sameOrigin keeps other sites out. The name in Host stops one whose DNS points at loopback.
func sameOrigin(port string, next http.Handler) http.Handler {
	suffix := strings.TrimSuffix(":"+port, ":80") // a browser leaves that one out
	hosts := []string{"127.0.0.1" + suffix, "localhost" + suffix}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safeHeaders {
			w.Header().Set(name, value)
		}
		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "This page answers only at http://"+hosts[0]+"/.", http.StatusMisdirectedRequest)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "This page answers no other origin.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withKey keeps other users of the machine out. The key is no cookie, since a browser sends those to every port of a host.
func withKey(key string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+key)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Give the key that `stowage ui` printed.", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}
