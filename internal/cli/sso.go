package cli

import (
	"encoding/csv"
	"errors"
	"net/http"
	"strings"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// groups is a list that only commas divide: "Site Admins" must not let the group "Admins" in.
type groups []string

func (g *groups) add(text string) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
	lines, err := reader.ReadAll()
	if err != nil {
		return errors.New("must be names between commas, with double quotes only around a whole name")
	}
	for _, names := range lines {
		for _, name := range names {
			if name = tenants.Trim(name); len(names) > 1 && strings.HasPrefix(strings.ToLower(name), "cn=") && !strings.Contains(name, ",") {
				return errors.New(`holds a directory's name with commas, which needs double quotes, as in '"CN=Staff,DC=example"'`)
			}
			*g = append(*g, name)
		}
	}
	return nil
}

func sso() command {
	var choice api.NewSso
	var file string
	var noSecret bool
	return command{use: "sso", short: "Set up single sign-on through an OpenID Connect provider", children: []command{{
		use: "show", short: "Show the tenant's identity provider, and the redirect URL to register with it",
		call: func(c *call) (*http.Response, error) { return c.api.GetSso(c.ctx) },
	}, {
		use: "set ISSUER_URL CLIENT_ID", short: "Replace the identity provider and who it may let in",
		flags: []option{
			flag((*groups)(&choice.AllowedGroups), "groups", "`GROUPS` that may sign in, between commas; a name with a comma needs double quotes"),
			flag(&choice.AllowedDomains, "domains", "`DOMAINS` whose verified e-mail addresses may sign in"),
			flag((*groups)(&choice.AdminGroups), "admin-groups", "`GROUPS` whose members are admins (default: roles are set by hand)"),
			flag(&file, "secret-file", "`FILE` that holds the client secret, or - for standard input (default: keep the stored one)"),
			flag(&noSecret, "no-secret", "the client has no secret"),
			flag(&choice.NameClaim, "name-claim", "`CLAIM` that names a new user (default: the e-mail address)"),
			flag(&choice.EmailClaim, "email-claim", "`CLAIM` that holds the e-mail address (default email)"),
			flag(&choice.GroupsClaim, "groups-claim", "`CLAIM` that lists groups (default groups)"),
			flag(&choice.Scopes, "scopes", "`SCOPES` to ask for (default: by the provider's discovery document)"),
		},
		call: func(c *call) (*http.Response, error) {
			switch choice.Issuer, choice.ClientID = c.arg(0), c.arg(1); {
			case noSecret && file != "":
				return nil, errors.New("give --secret-file or --no-secret, not both")
			case noSecret:
				choice.ClientSecret = new("")
			case file != "":
				choice.ClientSecret = new(c.secretOf("client secret", "--secret-file", file))
			}
			return c.api.SetSso(c.ctx, choice)
		},
	}, {
		use: "test", short: "Fetch the provider's discovery document and check its URLs",
		call: func(c *call) (*http.Response, error) { return c.api.TestSso(c.ctx) },
		run:  failUnlessOK("single sign-on failed its test"),
	}, {
		use: "delete", short: "Turn single sign-on off",
		confirm: "Turn single sign-on off, and end its sign-ins and tokens?", done: "Single sign-on is off.",
		call: func(c *call) (*http.Response, error) { return c.api.DeleteSso(c.ctx) },
	}}}
}
