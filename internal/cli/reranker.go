package cli

import (
	"errors"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
)

const providers = "jev|cohere|voyage|jina|claude|off"

func reranker() command {
	var choice api.NewReranker
	var file string
	var noKey bool
	return command{use: "reranker", short: "Choose what orders recalled excerpts", children: []command{{
		use: "show", short: "Show which reranker gets the tenant's prompts and excerpts",
		call: func(c *call) (*http.Response, error) { return c.api.GetReranker(c.ctx) },
	}, {
		use: "set PROVIDER", short: "Replace the reranker with one of " + providers,
		flags: []option{
			flag(&choice.Model, "model", "the provider's `MODEL`"),
			flag(&choice.Endpoint, "endpoint", "`URL` to call in place of the provider's"),
			flag(&choice.TimeoutMs, "timeout-ms", "give up after `N` milliseconds (default 4000)"),
			flag(&choice.Candidates, "candidates", "order the best `N` excerpts (default 30)"),
			flag(&file, "key-file", "`FILE` that holds the provider's key, or - for standard input (default: keep the stored key)"),
			flag(&noKey, "no-key", "call the provider without a key"),
		},
		call: func(c *call) (*http.Response, error) {
			switch choice.Provider = c.arg(0); {
			case noKey && file != "":
				return nil, errors.New("give --key-file or --no-key, not both")
			case noKey:
				choice.APIKey = new("")
			case file != "":
				choice.APIKey = new(c.secret(file))
			}
			return c.api.SetReranker(c.ctx, choice)
		},
	}, {
		use: "test", short: "Have the reranker order three made-up excerpts",
		call: func(c *call) (*http.Response, error) { return c.api.TestReranker(c.ctx) },
		run:  failUnlessOK("the reranker failed its test"),
	}, {
		use: "delete", short: "Turn reranking off and delete its key",
		confirm: "Turn reranking off and delete its key?", done: "Reranking is off.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteReranker(c.ctx) },
	}}}
}
