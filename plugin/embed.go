// Package plugin holds Pleat's plugin for Claude Code, which `gateway connect` installs.
package plugin

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed .claude-plugin/plugin.json .mcp.json commands hooks skills
var source embed.FS

const connection = ".mcp.json"

// Files returns the plugin's files by their slash-separated paths, set up for one gateway. helper
// is the shell command that prints the headers of its MCP connection.
func Files(gateway, helper string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = source.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var config struct {
		Servers struct {
			Folds struct {
				Type       string `json:"type"`
				URL        string `json:"url"`
				Helper     string `json:"headersHelper"`
				AlwaysLoad bool   `json:"alwaysLoad"`
			} `json:"folds"`
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal(files[connection], &config, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	config.Servers.Folds.URL, config.Servers.Folds.Helper = strings.TrimSuffix(gateway, "/")+"/mcp", helper
	files[connection], err = json.Marshal(config, jsontext.WithIndent("  "))
	return files, err
}
