package main

import (
	"fmt"
	"net/netip"

	"github.com/pleat-gateway/pleat/internal/connect"
	"github.com/pleat-gateway/pleat/internal/gateway"
)

// welcome says how to use a gateway that listens on address. It names the token's file and never
// the token, since a service's output ends up in logs.
func welcome(g *gateway.Gateway, address string) string {
	var notice string
	if listen, err := netip.ParseAddrPort(address); err == nil && !listen.Addr().IsLoopback() {
		notice = fmt.Sprintf("\nIt accepts plain HTTP from other machines on %s. Put a TLS proxy in front of it.\n", address)
		if listen.Addr().IsUnspecified() {
			address = fmt.Sprintf("127.0.0.1:%d", listen.Port())
		}
	}
	token := "YOUR_PLEAT_TOKEN"
	if g.AdminTokenFile != "" {
		token = `"$(cat ` + connect.ShellQuote(g.AdminTokenFile) + `)"`
	}
	text := fmt.Sprintf(`Pleat is listening on http://%s
%s
To use it from Claude Code:

  export ANTHROPIC_BASE_URL=%s
  export ANTHROPIC_AUTH_TOKEN=%s
  export CLAUDE_CODE_GATEWAY_HINT_HEADERS=1
  claude
`, address, notice, connect.ShellQuote("http://"+address), token)
	if g.AdminTokenFile != "" {
		text += fmt.Sprintf(`
Or set Claude Code up for good, with the plugin that unfolds detail:

  gateway connect %s --token-file %s
`, connect.ShellQuote("http://"+address), connect.ShellQuote(g.AdminTokenFile))
	}
	if g.AdminTokenFile != "" && !g.AdminHasKey {
		text += fmt.Sprintf(`
It has no Anthropic API key yet. Restart it with GATEWAY_UPSTREAM_KEY set, or run this, which asks for one:

  gateway keys set-team --url %s --token-file %s
`, connect.ShellQuote("http://"+address), connect.ShellQuote(g.AdminTokenFile))
	}
	return text
}
