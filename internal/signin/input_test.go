package signin

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
