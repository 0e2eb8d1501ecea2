package signin

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

// denial says why a person is not let in. It is fit to show to them.
type denial string

func (d denial) Error() string { return string(d) }

// claims are what a provider says of a person. Their names are the tenant's choice.
type claims map[string]json.RawMessage

// find takes a claim's name, or a path with dots into nested objects.
func (c claims) find(name string) json.RawMessage {
	if value, ok := c[name]; ok {
		return value
	}
	var inner claims
	if first, rest, nested := strings.Cut(name, "."); nested && json.Unmarshal(c[first], &inner) == nil {
		return inner.find(rest)
	}
	return nil
}

// text is empty for a claim that is missing or no string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c.find(name), &text)
	return text
}

// list also takes a lone string, as some providers send a single group.
func (c claims) list(name string) (list []string) {
	if json.Unmarshal(c.find(name), &list) != nil {
		return []string{c.text(name)}
	}
	return list
}

// verifiedEmail is empty unless the provider vouches for the address. Some quote the boolean.
func (p Policy) verifiedEmail(c claims) string {
	if strings.Trim(string(c["email_verified"]), `"`) != "true" {
		return ""
	}
	return c.text(p.EmailClaim)
}

// merge lays more over c. An email_verified vouches only for the address that came with it.
func (p Policy) merge(c, more claims) claims {
	merged := claims{}
	maps.Copy(merged, c)
	maps.Copy(merged, more)
	email := merged.text(p.EmailClaim)
	delete(merged, "email_verified")
	for _, source := range []claims{c, more} {
		if verified, ok := source["email_verified"]; ok && source.text(p.EmailClaim) == email {
			merged["email_verified"] = verified
		}
	}
	return merged
}

func (p Policy) usesGroups() bool { return len(p.AllowedGroups)+len(p.AdminGroups) > 0 }

// lacks reports whether a claim is missing that the policy decides by.
func (p Policy) lacks(c claims) bool {
	return p.usesGroups() && c.find(p.GroupsClaim) == nil || len(p.AllowedDomains) > 0 && p.verifiedEmail(c) == ""
}

// admit applies the policy to verified claims. Its error is a denial.
func (i Issuer) admit(c claims, issued time.Time) (tenants.Account, error) {
	account := tenants.Account{Issuer: i.URL, Subject: c.text("sub"), Issued: issued.Truncate(time.Second)}
	if !printable(account.Subject) {
		return account, denial("the identity provider named no usable subject")
	}
	groups, email := c.list(i.GroupsClaim), i.verifiedEmail(c)
	in := func(wanted []string) bool {
		return slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(wanted, g) })
	}
	// Only ASCII is lowered: Unicode's folding would let the Kelvin sign pass for a k.
	_, domain, _ := strings.Cut(strings.Map(lowerASCII, email), "@")
	if !in(i.AllowedGroups) && !slices.Contains(i.AllowedDomains, domain) {
		return account, i.whyNot(c)
	}
	if i.NameClaim != i.EmailClaim {
		account.Name = c.text(i.NameClaim)
	}
	account.Name = cmp.Or(account.Name, email, c.text("preferred_username"))
	if in(i.AdminGroups) {
		account.Role = tenants.RoleAdmin
	} else if len(i.AdminGroups) > 0 {
		account.Role = tenants.RoleMember
	}
	return account, nil
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

func (p Policy) whyNot(c claims) denial {
	why := "this account is in no group or domain that may use this gateway"
	if len(p.AllowedDomains) > 0 && p.verifiedEmail(c) == "" {
		why += "; the provider gave no verified e-mail address"
	}
	if len(p.AllowedGroups) > 0 && c.find(p.GroupsClaim) == nil {
		why += "; the provider sent no claim named " + p.GroupsClaim
	}
	for _, group := range c.list(p.GroupsClaim) {
		if slices.ContainsFunc(p.AllowedGroups, func(g string) bool { return strings.EqualFold(g, group) }) {
			return denial(why + "; one of its groups differs from an allowed one only in letter case")
		}
	}
	return denial(why)
}
