package recall

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func everything(_, _ int) bool { return true }

func (x Index) Search(prompt string, limit int, wanted func(corpus, step int) bool) []Hit {
	return Search(prompt, limit, wanted, x)
}

// noise returns n documents of about size bytes each, from a vocabulary with a long tail.
func noise(n, size int) []Document {
	random := rand.New(rand.NewPCG(1, 2))
	words := rand.NewZipf(random, 1.1, 2, 20_000)
	common := strings.Fields("test error file commit build return func server request value")
	documents := make([]Document, n)
	for i := range documents {
		var text strings.Builder
		for text.Len() < size {
			if w := words.Uint64(); w < uint64(len(common)) {
				text.WriteString(common[w])
			} else {
				fmt.Fprintf(&text, "q%cz%c%c", 'a'+w%26, 'a'+w/26%26, 'a'+w/676%26)
			}
			text.WriteByte("      .(_\n"[random.IntN(10)])
		}
		documents[i] = Document{Step: i, Turn: i / 10, About: "Bash make", Texts: []Text{{Output, text.String()}}}
	}
	return documents
}

func TestSearchFindsThePassage(t *testing.T) {
	t.Parallel()
	base := Index{}.With(noise(100, 2000))
	for prompt, text := range map[string]string{
		"which retries were there?":     "retry 3 of 5",
		"what stopped the widgets":      "stopping widget 7",
		"the HTTP server's backoff":     "maxHTTPServerBackoff = 9",
		"what is MAX_BACKOFF set to":    "maxBackoff = 9",
		"What was the throughput?":      "throughput 9 MB/s",
		"how is it configured":          "config: strict",
		"缓存的过期时间是多少":                    "设置缓存过期为九秒",
		"キャッシュの有効期限は？":                  "キャッシュを九秒で消去",
		"캐시를 언제 지웠나요":                   "캐시는 구 초마다 비웁니다",
		"Сколько было соединений?":      "Соединение закрыто",
		"数据库用的哪个端口":                     "database listening on port 6543",
		"which folder did it end up in": "wrote the directory /srv/out",
	} {
		hits := base.With([]Document{{Step: 100, Turn: 10, Texts: []Text{{Output, text}}}}).Search(prompt, 5, everything)
		require.NotEmpty(t, hits, prompt)
		assert.Equal(t, 100, hits[0].Step, prompt)
	}
}

func TestSurroundingsTellEqualPassagesApart(t *testing.T) {
	t.Parallel()
	var documents []Document
	for i, topic := range []string{"parser", "walrus", "cache"} {
		documents = append(documents, Document{Step: i, About: "git commit -m 'Fix the " + topic + "'", Texts: []Text{{Output, "3 insertions"}}})
	}
	x := Index{}.With(documents)
	assert.Equal(t, 1, x.Search("How many insertions did the walrus fix have?", 1, everything)[0].Step)
	assert.NotEqual(t, 1, x.Search("insertions walrus", 1, func(_, step int) bool { return step != 1 })[0].Step)
	assert.Empty(t, x.Search("OK, thanks. Please go ahead!", 5, everything))
}

func TestAnIndexAnswersAlikeHoweverItGrew(t *testing.T) {
	t.Parallel()
	documents := noise(60, 1500)
	var grown Index
	for i := 0; i < len(documents); i += 7 {
		grown = grown.With(documents[i:min(i+7, len(documents))])
	}
	for _, prompt := range []string{"test error in the server", documents[9].Texts[0].Text} {
		hits := grown.Search(prompt, 50, everything)
		require.NotEmpty(t, hits)
		assert.Equal(t, Index{}.With(documents).Search(prompt, 50, everything), hits)
	}
}

func FuzzHitsLieWithinTheirText(f *testing.F) {
	f.Add("parseHTTPs_x- 缓存 ёж \xff"+strings.Repeat("é", 400), "parse ёж 缓存")
	f.Fuzz(func(t *testing.T, text, prompt string) {
		x := Index{}.With([]Document{{About: prompt, Texts: []Text{{Source, text}}}})
		for _, hit := range x.Search(prompt, 10, everything) {
			require.True(t, 0 <= hit.Start && hit.Start < hit.End && hit.End <= len(text))
		}
	})
}

// benchmarkBytes is the searchable text of an 8 MB thread. The rest of one is JSON and thinking signatures.
const benchmarkBytes = 5 << 20

func BenchmarkSearch8MB(b *testing.B) {
	documents := noise(benchmarkBytes/4000, 4000)
	x := Index{}.With(documents)
	for name, prompt := range map[string]string{
		"question":     "Which error did the server test return for qazbc after the last commit? Quote it exactly.",
		"pasted log":   documents[5].Texts[0].Text,
		"common words": "test error file commit build",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				x.Search(prompt, 200, everything)
			}
		})
	}
}

func BenchmarkIndex8MB(b *testing.B) {
	documents := noise(benchmarkBytes/4000, 4000)
	b.SetBytes(benchmarkBytes)
	for b.Loop() {
		Index{}.With(documents)
	}
}
