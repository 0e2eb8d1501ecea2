// Package cli holds the commands that call a running gateway's admin API, and what every client
// command shares: the environment, the connection, prompts and safe output.
//
// A command is a value of type command in its topic's file. The frame gives it the connection's
// flags, checks of its arguments, completion, confirmation, paging, tables, CSV and JSON.
package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

// topics returns every top-level command, with fresh variables behind its flags.
func topics() []command {
	return []command{
		whoami(), users(), tokens(), keys(), tenantsTopic(), export(), audit(),
		sso(), invites(), signIns(),
		threads(), folds(), unfold(), peek(), transcript(), shares(), retention(), settings(), reranker(),
		status(), stats(), calls(), limits(),
	}
}

// command describes one command, or a group of them.
type command struct {
	// use is the name, then the arguments: NAME, [OPTIONAL] or MANY... An argument or a flag's
	// value is completed by its name; see complete.
	use, short, long string
	// children make a group, which alone does what its first child does: list or show.
	children []command
	flags    []option
	// confirm is the question that a destructive command asks, and done what a command says when
	// it has worked. In both, $1 and $2 stand for the arguments.
	confirm, done string
	// columns names the fields of a reply's list that its table shows, in order.
	columns string
	// paged adds --limit and --all. The call must pass c.page as its request editor.
	paged bool
	call  func(c *call) (*http.Response, error)
	// text, unless nil, prints the reply for people in place of the usual fields and tables.
	text func(c *call, reply *value)
	// run takes the place of fetchAndPrint for a command that makes several calls or streams its reply.
	run func(c *call) error
}

// AddCommands adds the joining and admin commands to root, whose PersistentPreRunE must call env.ApplyTo.
func AddCommands(root *cobra.Command, env Environment) {
	addJoining(root, env)
	group := &cobra.Group{ID: "admin", Title: "Commands for a running gateway:"}
	root.AddGroup(group)
	for _, topic := range topics() {
		cmd := topic.build(env, "")
		cmd.GroupID = group.ID
		root.AddCommand(cmd)
	}
}

// build returns the cobra command. parent is the names above it, each followed by a hyphen.
func (d command) build(env Environment, parent string) *cobra.Command {
	path := parent + strings.Fields(d.use)[0] + "-"
	if len(d.children) > 0 {
		first := d.children[0]
		first.long = d.short + ".\n\nAlone, it runs `" + strings.Fields(first.use)[0] + "`."
		first.use, first.short = d.use, d.short
		cmd := first.build(env, parent)
		cmd.SuggestionsMinimumDistance = 2
		for _, child := range d.children {
			cmd.AddCommand(child.build(env, path))
		}
		return cmd
	}
	c := &call{command: d, env: env}
	cmd := &cobra.Command{
		Use: d.use, Short: d.short, Long: d.long,
		Args: d.checkArgs, RunE: c.execute, ValidArgsFunction: c.completeArg,
	}
	for _, alike := range [][]string{{"add", "create", "new"}, {"delete", "remove", "revoke", "rm"}, {"show", "get"}, {"list", "ls"}} {
		if parent != "" && slices.Contains(alike, cmd.Name()) {
			cmd.SuggestFor = alike
		}
	}
	cmd.SetFlagErrorFunc(flagError)
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, o := range d.flags {
		flag := flags.VarPF(o, o.name, "", o.usage)
		// GATEWAY_MODEL, set for another command, must not end up in a change.
		flag.Annotations = map[string][]string{ownVariable: {VariableOf(path + o.name)}}
		if o.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
		if kind, _ := pflag.UnquoteUsage(flag); kind != "FILE" {
			_ = cmd.RegisterFlagCompletionFunc(o.name, c.completer(kind)) // Fails only for an unknown flag.
		}
	}
	if d.paged {
		flags.Var(flag(&c.asked, "", ""), "limit", fmt.Sprintf("stop after `N` rows (default %d, and all with --csv)", defaultRows))
		flags.BoolVar(&c.all, "all", false, "fetch every row")
		cmd.MarkFlagsMutuallyExclusive("limit", "all")
	}
	if d.confirm != "" {
		flags.BoolVarP(&c.yes, "yes", "y", false, "do it without asking")
	}
	flags.BoolVar(&c.json, "json", false, "print JSON, as the API gives it")
	if d.columns != "" {
		flags.BoolVar(&c.csv, "csv", false, "print CSV, with every field")
		cmd.MarkFlagsMutuallyExclusive("json", "csv")
	}
	c.remote.AddFlags(flags)
	return cmd
}

// flagError leaves out the value, which may be a secret in the wrong place.
func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		err = fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// checkArgs never repeats an argument that may be a secret.
func (d command) checkArgs(cmd *cobra.Command, args []string) error {
	for i, arg := range args {
		switch arg = tenants.Trim(arg); {
		case looksSecret(arg):
			return fmt.Errorf("argument %d %w", i+1, errSecretArgument)
		case arg == "" || arg == "." || arg == "..":
			// In a URL's path these would name another operation.
			return fmt.Errorf("argument %d must not be %q", i+1, arg)
		}
	}
	names := strings.Fields(d.use)[1:]
	required := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' }))
	switch {
	case len(args) > 0 && cmd.HasSubCommands():
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command; did you mean `%s %s`?", cmd.CommandPath(), near[0])
		}
		return fmt.Errorf("unknown command; see `%s --help`", cmd.CommandPath())
	case len(args) < required:
		return fmt.Errorf("%s is missing; usage: %s", names[len(args)], cmd.UseLine())
	case len(args) > len(names) && !strings.Contains(d.use, "..."):
		return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
	}
	return nil
}
