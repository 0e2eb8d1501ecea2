package signin

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzUserCode(f *testing.F) {
	f.Add("\ufeff bcdf – ghjk\r\n")
	f.Add("BCDFAGHJ")
	f.Fuzz(func(t *testing.T, typed string) {
		assert.Regexp(t, `^([B-Z]{4}-[B-Z]{4})?$`, cleanUserCode(typed))
		code := newUserCode()
		assert.Len(t, code, codeLength+1)
		assert.Equal(t, code, cleanUserCode(" "+strings.ToLower(code)+"\n"))
	})
}

func TestOnlyTrustedProxiesNameTheClient(t *testing.T) {
	t.Parallel()
	s := Service{config: Config{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}}}
	forwarded := http.Header{"X-Forwarded-For": {"192.0.2.1, 192.0.2.2:4000", "10.0.0.2"}}
	for peer, want := range map[string]string{"10.0.0.1:1": "192.0.2.2", "10.0.1.1:1": "10.0.1.1"} {
		assert.Equal(t, want, s.addressOf(&http.Request{RemoteAddr: peer, Header: forwarded}).String())
	}
}

func TestVerificationStaysWithItsAddress(t *testing.T) {
	t.Parallel()
	const verified, address = `{"email":"a@example.com","email_verified":true}`, "a@example.com"
	policy := Policy{EmailClaim: "email"}
	for _, test := range []struct{ token, userinfo, want string }{
		{verified, `{"groups":[]}`, address},
		{verified, `{"email":"a@example.com"}`, address},
		{verified, `{"email":"b@example.com"}`, ""},
		{verified, `{"email":"a@example.com","email_verified":false}`, ""},
		{`{"email":"a@example.com","email_verified":false}`, `{"email_verified":true}`, ""},
		{`{}`, verified, address},
	} {
		var token, userinfo claims
		require.NoError(t, json.Unmarshal([]byte(test.token), &token))
		require.NoError(t, json.Unmarshal([]byte(test.userinfo), &userinfo))
		assert.Equal(t, test.want, policy.verifiedEmail(policy.merge(token, userinfo)), "%s and %s", test.token, test.userinfo)
	}
}
