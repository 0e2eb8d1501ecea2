package signin

import (
	"crypto/sha256"
	_ "embed" // The page and its style.
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// view is what a page shows. An empty Step is a failure with no way on.
type view struct {
	Step, Problem                                            string
	Code, Tenant, Client, Provider, Address, User, FormToken string
	// Elsewhere says that the device's address is not the browser's.
	Elsewhere bool
	// redirect, unless empty, takes the place of a page.
	redirect string
}

// Style returns the page's own style sheet, which the policy admits by its hash.
func (view) Style() template.CSS { return template.CSS(pageStyle) }

// policy lets the page load nothing. Browsers apply form-action to each redirect after a form,
// and a provider may pass the browser on to any other.
func (v view) policy() string {
	forms := "'self'"
	if scheme, _, ok := strings.Cut(strings.ToLower(v.Provider), ":"); ok {
		forms += " " + scheme + ":"
	}
	style := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(style[:]) + "'; form-action " + forms + "; base-uri 'none'; frame-ancestors 'none'"
}

// page serves what handle returns as HTML.
func (s *Service) page(handle func(http.ResponseWriter, *http.Request) (view, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r, cancel, err := prepare(w, r)
		defer cancel()
		var v view
		if err == nil {
			v, err = handle(w, r)
		}
		// Not no-referrer, under which a browser hides the form's Origin too.
		w.Header().Set("Referrer-Policy", "same-origin")
		if err == nil && v.redirect != "" {
			http.Redirect(w, r, v.redirect, http.StatusSeeOther)
			return
		}
		w.Header().Set("Content-Security-Policy", v.policy())
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if err != nil {
			f := s.explain(w, r, err)
			if v.Problem = strings.ToUpper(f.Description[:1]) + f.Description[1:] + "."; v.Step != "ask" {
				v.Step = ""
			}
			w.WriteHeader(f.status)
		}
		_ = s.pages.Execute(w, v) // Fails only if the browser has left.
	}
}
