package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/connect"
	"github.com/pleat-gateway/pleat/internal/login"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/plugin"
)

func connectCommand(j *joining) *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect [URL] [CODE]", Short: "Sign in if needed, and set Claude Code up to use a gateway", Args: cobra.MaximumNArgs(2),
		Long: "Sign in if needed, and set Claude Code up to use a gateway. Your other settings stay as they are, and\n" +
			"`gateway disconnect` takes the change back.",
		RunE: func(_ *cobra.Command, args []string) error {
			gateway, err := j.loginArgs(args)
			if err != nil {
				return err
			}
			managed, err := managedSettings(gateway)
			if err != nil {
				return err
			}
			if j.print {
				_, err = fmt.Fprint(j.cmd.OutOrStdout(), managed)
				return err
			}
			return j.connect(gateway, managed)
		},
	}
	j.addLoginFlags(cmd)
	j.remote.addTokenFlags(cmd.Flags())
	cmd.Flags().BoolVar(&j.print, "print", false, "only print an organisation's managed settings")
	return cmd
}

// managedSettings suit any machine that has the program on its PATH.
func managedSettings(gateway *url.URL) (string, error) {
	helper, err := connect.Command(runtime.GOOS, "gateway", "token", gateway.String())
	if err != nil {
		return "", err
	}
	return connect.Managed(connect.Settings(gateway.String(), helper))
}

func (j *joining) claudeCode() (connect.Client, error) {
	dir, err := j.env.userPath(cmp.Or(tenants.Trim(j.env("CLAUDE_CONFIG_DIR")), "~/.claude"))
	return connect.Client{File: filepath.Join(dir, "settings.json"), Dir: j.store.Dir}, err
}

func (j *joining) connect(gateway *url.URL, managed string) error {
	client, err := j.claudeCode()
	if err != nil {
		return err
	}
	// First, so that a file that must be refused costs no approval and no invite.
	if err := client.Check(connect.Settings(gateway.String(), "")); err != nil {
		return err
	}
	if err := j.ensureLogin(gateway); err != nil {
		return err
	}
	helper, err := j.helper(gateway)
	if err != nil {
		return err
	}
	changed, err := client.Connect(j.cmd.Context(), connect.Settings(gateway.String(), helper))
	if err != nil {
		return err
	}
	installed, err := j.installPlugin(client, gateway, helper)
	if err != nil {
		return err
	}
	if changed || installed {
		j.say("Set Claude Code up in %s. Start `claude` anew to use the gateway; `gateway disconnect` takes this back.", client.File)
	} else {
		j.say("Claude Code is already set up in %s.", client.File)
	}
	_, err = fmt.Fprintf(j.cmd.OutOrStdout(), `
For the Anthropic SDKs (a program that outlasts this token needs one from "gateway tokens create"):

  export ANTHROPIC_BASE_URL=%s
  export ANTHROPIC_AUTH_TOKEN="$(%s)"

For an organisation's managed-settings.json:

  %s
`, connect.ShellQuote(gateway.String()), helper, strings.ReplaceAll(strings.TrimSpace(managed), "\n", "\n  "))
	for _, warning := range client.Warnings(gateway.String(), j.env) {
		j.say("Warning: %s", warning)
	}
	return err
}

func (j *joining) installPlugin(client connect.Client, gateway *url.URL, helper string) (changed bool, _ error) {
	files, err := plugin.Files(gateway.String(), helper+" --headers")
	if err != nil {
		return false, err
	}
	changed, kept, err := client.Install(j.cmd.Context(), files)
	for _, path := range kept {
		j.say("Warning: left %s alone, since it is not as Pleat wrote it. Delete it and connect again to get the plugin's own.", path)
	}
	if changed {
		j.say("Installed the plugin in %s.", client.PluginDir())
	}
	return changed, err
}

// helper returns the command that prints a token whatever its environment and working folder.
func (j *joining) helper(gateway *url.URL) (string, error) {
	program, err := os.Executable()
	if err == nil {
		program, err = connect.Program(program, j.store.Dir)
	}
	if err != nil {
		return "", fmt.Errorf("find a lasting path of this program: %w", err)
	}
	return connect.Command(runtime.GOOS, program, "token", gateway.String(), "--config-dir", j.store.Dir)
}

// ensureLogin leaves a credential in the store that the gateway accepts: a token that was given,
// else the stored one, else the local admin's, else a new sign-in. An invite or a tenant asks for
// a sign-in, so neither falls back to the local admin.
func (j *joining) ensureLogin(gateway *url.URL) error {
	ctx := j.cmd.Context()
	if j.invite != "" {
		return j.login(gateway)
	}
	if token, err := j.remote.givenToken(j.env); err != nil {
		return err
	} else if token != "" {
		return j.keep(gateway, token)
	}
	token, err := j.store.Token(ctx, gateway)
	if err == nil {
		if err = j.greet(gateway, token); err == nil {
			return j.store.Prefer(ctx, gateway)
		}
	}
	if !unauthorized(err) && !errors.Is(err, login.ErrNone) && !errors.Is(err, login.ErrEnded) {
		return err
	}
	if token, err := j.remote.adminToken(j.env, gateway); err == nil && j.tenant == "" {
		if err := j.keep(gateway, token); !unauthorized(err) {
			return err
		}
	}
	return j.login(gateway)
}

func (j *joining) keep(gateway *url.URL, token string) error {
	if err := j.greet(gateway, token); err != nil {
		return err
	}
	if err := j.store.Keep(j.cmd.Context(), gateway, token); err != nil {
		return err
	}
	j.say("That token does not renew; `gateway whoami` shows when it expires.")
	return j.store.Prefer(j.cmd.Context(), gateway)
}

func disconnectCommand(j *joining) *cobra.Command {
	return &cobra.Command{
		Use: "disconnect", Short: "Take back what connect did to Claude Code's settings and plugins", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := j.claudeCode()
			if err != nil {
				return err
			}
			kept, err := client.Disconnect(cmd.Context())
			if errors.Is(err, connect.ErrNotConnected) {
				j.say("There is nothing to take back in %s.", client.File)
				return nil
			} else if err != nil {
				return err
			}
			for _, name := range kept {
				j.say("Left %s alone, since it was changed after `gateway connect`.", name)
			}
			j.say("Restored %s. Start `claude` anew to leave the gateway. Your sign-in stays until `gateway logout`.", client.File)
			return nil
		},
	}
}
