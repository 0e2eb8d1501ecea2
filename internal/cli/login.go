package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/login"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const invitePrefix = "pleat_inv_"

// joining is one run of a command that signs in or sets a client up.
type joining struct {
	env                     Environment
	remote                  RemoteOptions
	tenant, invite          string
	noBrowser, force, print bool

	cmd   *cobra.Command
	store login.Store
}

// addJoining adds the commands that work on the teammate's own machine.
func addJoining(root *cobra.Command, env Environment) {
	group := &cobra.Group{ID: "joining", Title: "Commands for joining a team:"}
	root.AddGroup(group)
	for _, build := range []func(*joining) *cobra.Command{connectCommand, disconnectCommand, loginCommand, logoutCommand, tokenCommand} {
		j := &joining{env: env}
		j.cmd = build(j)
		j.cmd.GroupID, j.cmd.ValidArgsFunction = group.ID, cobra.NoFileCompletions
		j.cmd.SetFlagErrorFunc(flagError)
		j.remote.addConfigFlag(j.cmd.Flags())
		run := j.cmd.RunE
		j.cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
			if j.store, err = env.logins(j.remote.configDir); err == nil {
				err = run(cmd, args)
			}
			return safeError(err)
		}
		root.AddCommand(j.cmd)
	}
}

// gateway reads the URL in args, else GATEWAY_URL, else that of the latest sign-in, else fallback.
func (j *joining) gateway(args []string, fallback string) (*url.URL, error) {
	text := cmp.Or(tenants.Trim(j.env("GATEWAY_URL")), j.store.Latest(), fallback)
	if len(args) > 0 {
		text = tenants.Trim(args[0])
	}
	switch {
	case text == "" && len(args) == 0:
		return nil, fmt.Errorf("%w; run `gateway login URL`", login.ErrNone)
	case text == "" || looksSecret(text):
		return nil, errors.New("the first argument must be the gateway's URL")
	}
	u, err := gatewayURL("the gateway's URL", text)
	if err != nil {
		return nil, err
	}
	return u, login.CheckURL(u)
}

func (j *joining) say(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(j.cmd.ErrOrStderr(), safe(line))
	}
}

func (j *joining) addLoginFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&j.invite, "invite", "", "redeem an invite: the `CODE` after the URL, else from a prompt or standard input")
	flags.Lookup("invite").NoOptDefVal = "-"
	flags.StringVar(&j.tenant, "tenant", "", "`NAME` of your team, on a gateway that serves several")
	flags.BoolVar(&j.noBrowser, "no-browser", false, "only print the page to approve on")
}

// loginArgs takes an invite's code out of args, on either side of the URL, and returns the gateway.
func (j *joining) loginArgs(args []string) (*url.URL, error) {
	// Taken for a host's name, a code would be sent to a name server.
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(tenants.Canonical(arg), invitePrefix) })
	switch {
	case i >= 0:
		j.invite, args = args[i], slices.Concat(args[:i], args[i+1:])
	case len(args) == 2:
		return nil, errors.New("too many arguments; an invite's code starts with " + invitePrefix)
	}
	return j.gateway(args, localURL(j.env("GATEWAY_LISTEN")))
}

func loginCommand(j *joining) *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [URL] [CODE]", Short: "Sign in to a gateway", Args: cobra.MaximumNArgs(2),
		Long: "Sign in to a gateway in a browser, or with --invite. The other commands then need no flags.",
		RunE: func(_ *cobra.Command, args []string) error {
			gateway, err := j.loginArgs(args)
			if err != nil {
				return err
			}
			return j.login(gateway)
		},
	}
	j.addLoginFlags(cmd)
	return cmd
}

func (j *joining) login(gateway *url.URL) (err error) {
	ctx, grant := j.cmd.Context(), login.Device(tenants.Canonical(j.tenant), j.showApproval)
	if code := j.invite; code != "" {
		if code == "-" {
			code, err = readSecret(ctx, j.cmd, "Invite")
		}
		if err != nil {
			return fmt.Errorf("read the invite from standard input: %w", err)
		}
		grant = login.Invite(tenants.Trim(code))
	}
	err = j.store.Login(ctx, gateway, grant)
	if refusal, ok := errors.AsType[*login.Refusal](err); ok && refusal.Code == "unauthorized_client" && j.invite == "" {
		return fmt.Errorf("%w; with an invite, run `%s %s --invite`", err, j.cmd.CommandPath(), gateway)
	} else if err != nil {
		return fmt.Errorf("sign in: %w", err)
	}
	token, err := j.store.Token(ctx, gateway)
	if err != nil {
		return err
	}
	return j.greet(gateway, token)
}

func (j *joining) showApproval(a login.Approval) {
	j.say("To sign in, open this page, and check that it shows the code %s:\n\n  %s\n\nWaiting for your approval.", a.Code, a.URL)
	if !j.noBrowser {
		Browse(j.env, a.URL)
	}
}

// Browse opens an address that is already on the screen, if there is a desktop.
func Browse(env Environment, address string) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" || env("DISPLAY")+env("WAYLAND_DISPLAY") != "" {
		go func() { _ = browser.OpenURL(address) }() // it may not return until the browser closes
	}
}

// greet asks the gateway whose token it is, and says so.
func (j *joining) greet(gateway *url.URL, token string) error {
	r, err := newRemote(gateway, token)
	if err != nil {
		return err
	}
	reply, err := r.Admin.GetMeWithResponse(j.cmd.Context())
	if err != nil {
		return err
	}
	me := reply.JSON200
	if me == nil || me.Name == "" {
		return fmt.Errorf("%s does not answer as a Pleat gateway does", gateway)
	}
	j.say("Signed in to %s as %s, %s of tenant %s.", gateway, me.Name, me.Role, me.Tenant)
	if me.Key == api.KeySourceNone {
		j.say("Warning: the gateway has no Anthropic API key for you. Run `gateway keys set`, or ask an admin for `gateway keys add`.")
	}
	return nil
}

func logoutCommand(j *joining) *cobra.Command {
	cmd := &cobra.Command{
		Use: "logout [URL]", Short: "End a sign-in and forget it", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			revoked := false
			gateway, err := j.gateway(args, "")
			if err == nil {
				revoked, err = j.store.Logout(cmd.Context(), gateway, j.force)
			}
			switch {
			case errors.Is(err, login.ErrNone):
				j.say("Not signed in.")
			case err != nil:
				return err
			case revoked:
				j.say("Signed out of %s.", gateway)
			default:
				j.say("Forgot the credential for %s. Nothing was revoked there.", gateway)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&j.force, "force", false, "forget the sign-in even if the gateway cannot be told")
	return cmd
}

func tokenCommand(j *joining) *cobra.Command {
	var headers bool
	cmd := &cobra.Command{
		Use: "token [URL]", Short: "Print an access token, renewing it when that is due", Args: cobra.MaximumNArgs(1),
		Long: "Print an access token of your sign-in, renewing it when that is due. Claude Code runs this as its credential helper.\n" +
			"For long-lived tokens, see `gateway tokens`.",
		RunE: func(cmd *cobra.Command, args []string) error {
			gateway, err := j.gateway(args, "")
			if err != nil {
				return err
			}
			token, err := j.store.Token(cmd.Context(), gateway)
			if err == nil && headers {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "{\"Authorization\":%q}\n", "Bearer "+safe(token))
			} else if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), safe(token))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&headers, "headers", false, "print it as the JSON headers of an MCP connection")
	return cmd
}
