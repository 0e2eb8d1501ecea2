package connect

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pleat-gateway/pleat/internal/login"
)

const baseURL = "ANTHROPIC_BASE_URL"

func variable(name, value string) Setting { return Setting{[]string{"env", name}, quote(value)} }

// Settings returns what Claude Code needs to use a gateway. helper is the shell command that prints a token.
func Settings(gateway, helper string) []Setting {
	return []Setting{
		{[]string{"apiKeyHelper"}, quote(helper)},
		variable(baseURL, gateway),
		variable("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", strconv.FormatInt(login.CacheFor.Milliseconds(), 10)),
		variable("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1"),
		variable("ENABLE_TOOL_SEARCH", "true"),
	}
}

// Managed returns the settings as a file of their own, for an organisation's managed-settings.json.
func Managed(settings []Setting) (string, error) {
	d, err := new(changes).apply("{}\n", settings)
	return string(d), err
}

// Warnings names the variables, in env or in the settings file, that work against a connection
// to gateway. It never repeats a value.
func (c Client) Warnings(gateway string, env func(string) string) (warnings []string) {
	const elsewhere = "it sends Claude Code to another provider"
	f, err := c.read()
	for _, v := range []struct{ name, effect string }{
		{"ANTHROPIC_AUTH_TOKEN", "Claude Code sends it to the gateway in place of the token that renews"},
		{"ANTHROPIC_API_KEY", "Claude Code may send it to the gateway in place of the token that renews"},
		{"CLAUDE_CODE_USE_BEDROCK", elsewhere},
		{"CLAUDE_CODE_USE_VERTEX", elsewhere},
		{"CLAUDE_CODE_USE_FOUNDRY", elsewhere},
		{"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "it turns tool search off"},
	} {
		off := []string{"", "0", "false", `""`, `"0"`, `"false"`, "null"}
		if !slices.Contains(off, env(v.name)) {
			warnings = append(warnings, fmt.Sprintf("%s is set in this shell, and %s. Unset it.", v.name, v.effect))
		}
		if err == nil && !slices.Contains(off, f.get([]string{"env", v.name})) {
			warnings = append(warnings, fmt.Sprintf("%s is set in %s, and %s. Remove it.", v.name, c.File, v.effect))
		}
	}
	if other := env(baseURL); other != "" && other != gateway {
		warnings = append(warnings, baseURL+" names another address in this shell, which the SDKs will use. Unset it.")
	}
	return warnings
}
