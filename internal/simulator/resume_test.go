package simulator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABodyReadsTheSameWhateverCameBefore(t *testing.T) {
	t.Parallel()
	body := func(texts ...string) string {
		return `{"messages":[ {"role":"user","content":` + strings.Join(texts, `} , {"role":"user","content":`) + `}],"model":"m"}`
	}
	p := newParser(defaultBytesPerToken)
	for _, next := range []string{
		body(`"a"`, `"b"`), body(`"a"`, `"b"`, `"c"`), body(`"a"`, `"b"`, `"c"`, `"d"`, `"e"`), body(`"a"`, `"b"`, `"c"`, `"x"`),
		body(`"a"`, `"b"`, `"c"`, `7`), body(`"a"`, `"b"`, `"c"`, `"`), body(`"a"`, `"b"`, `"c"`), body(`"a"`, `"b"`), body(`"z"`, `"b"`),
	} {
		var got, want Request
		assert.Equal(t, newParser(defaultBytesPerToken).request([]byte(next), &want), p.request([]byte(next), &got), next)
		assert.Equal(t, want, got, next)
	}
}
