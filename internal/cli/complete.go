package cli

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// completionTimeout keeps a gateway that does not answer from holding up the shell.
const completionTimeout = 2 * time.Second

// complete returns the candidates for a kind of argument, of which word has been typed. A kind
// such as a|b|c lists its own.
func (c *call) complete(kind, word string) []string {
	switch kind {
	case "USER":
		return c.lookUp("name", "role", listUsers)
	case "THREAD":
		return c.lookUp("id", "user", func(c *call) (*http.Response, error) { return c.api.ListThreads(c.ctx, nil, c.page) })
	case "TURN":
		return c.lookUp("turn", "state", getThread)
	case "TOKEN_ID":
		return c.lookUp("id", "label", listTokens)
	case "KEY":
		return c.lookUp("label", "last_four", listKeys)
	case "KEY_ID":
		return c.lookUp("id", "label", listKeys)
	case "MODE":
		return strings.Split(modes, "|")
	case "LIMIT=VALUE":
		return assignable[api.LimitsChange]()
	case "OPERATION":
		return operationNames()
	case "PROVIDER":
		return strings.Split(providers, "|")
	case "SETTING=VALUE":
		if strings.HasPrefix(word, "mode=") {
			return strings.Fields("mode=" + strings.ReplaceAll(modes, "|", " mode="))
		}
		return assignable[api.SettingsChange]()
	}
	if strings.Contains(kind, "|") {
		return strings.Split(kind, "|")
	}
	return nil
}

func assignable[T any]() []string {
	names, _ := fieldNames(reflect.TypeFor[T]())
	return strings.Fields(strings.Join(names, "= ") + "=")
}

// lookUp returns one field of a list's first page, described by another. Any failure means none.
func (c *call) lookUp(field, description string, list func(*call) (*http.Response, error)) (words []string) {
	ctx, cancel := context.WithTimeout(c.cmd.Context(), completionTimeout)
	defer cancel()
	// Cobra runs no hook before it completes.
	if c.env.ApplyTo(c.cmd.Flags()) != nil || c.connect(ctx, c.cmd, c.args) != nil {
		return nil
	}
	c.limit = maxPage
	reply, err := c.fetch(list)
	if err != nil {
		return nil
	}
	for _, rows := range reply.elements() {
		for _, row := range rows.items {
			// Some shells' completion scripts evaluate what they are given.
			if word := row.get(field).String(); word != "" && plain(word) == word {
				words = append(words, cobra.CompletionWithDesc(word, plain(row.get(description).String())))
			}
		}
	}
	return words
}

// plain drops every character that means something to a shell or a terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) || strings.ContainsRune("`$\\\"'!&;|<>(){}[]*?~#", r) {
			return -1
		}
		return r
	}, text)
}

func (c *call) completer(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		c.cmd, c.args, word = cmd, args, tenants.Canonical(word)
		words := slices.DeleteFunc(c.complete(kind, word), func(w string) bool { return !strings.HasPrefix(strings.ToLower(w), word) })
		if len(words) > 0 && strings.HasSuffix(words[0], "=") {
			return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *call) completeArg(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
	kind, names := "", strings.Fields(c.use)[1:]
	if len(args) < len(names) || strings.Contains(c.use, "...") {
		kind = strings.Trim(names[min(len(args), len(names)-1)], "[].")
	}
	return c.completer(kind)(cmd, args, word)
}
