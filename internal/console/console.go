// Package console serves the web console: static ES modules and CSS that call the admin API with the
// visitor's own token. It holds no data and no rights of its own.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is where the page is. Its files are below it.
const Path = "/console"

// policy admits the console's own files and no inline code. With no Trusted Types policy allowed,
// the browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var web embed.FS

// Serve answers a GET or HEAD of Path or of a file below it.
func Serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")

	name := strings.TrimPrefix(r.URL.Path, Path)
	switch name {
	case "":
		name = "/index.html"
	case "/", "/index.html":
		// Every address is relative, so that a proxy may serve the gateway under a prefix.
		header.Set("Location", ".."+Path)
		w.WriteHeader(http.StatusFound)
		return
	}
	content, err := fs.ReadFile(web, "web"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header.Set("Content-Type", mediaType(name))
	// A browser asks each time, so that it never mixes the modules of two releases.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// mediaType does not ask package mime, whose answers depend on the machine.
func mediaType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/html; charset=utf-8"
}
