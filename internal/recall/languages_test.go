package recall

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// preamble is a long Chinese request that says nothing of what is asked.
const preamble = "周五我要给隔壁部门的几位新同学讲讲这段经历，幻灯片还差两三张没写完，老板催得挺紧，午饭都没顾上吃，楼下装修又吵得人头疼，所以劳烦你翻翻早先的材料，"

func outputs(lines ...string) (documents []Document) {
	for i, line := range lines {
		documents = append(documents, Document{Step: i, Texts: []Text{{Output, line}}})
	}
	return documents
}

// assertBest checks that each line is the best hit, among all of them, for each of its prompts.
func assertBest(t *testing.T, prompts map[string][]string) {
	t.Helper()
	var lines []string
	for line := range prompts {
		lines = append(lines, line)
	}
	slices.Sort(lines)
	x := Index{}.With(outputs(lines...))
	for _, line := range lines {
		for _, prompt := range prompts[line] {
			if hits := x.Search(prompt, 1, everything); assert.NotEmpty(t, hits, prompt) {
				assert.Equal(t, line, lines[hits[0].Step], prompt)
			}
		}
	}
}

func TestPromptsInOtherLanguagesFindEnglishOutput(t *testing.T) {
	t.Parallel()
	assertBest(t, map[string][]string{
		"CACHE_TTL=750":          {"缓存多久过期", "快取多久過期？", "キャッシュの有効期限は？", "캐시는 언제 만료되나요?", "Когда истекает кэш?"},
		"max_retries: 17":        {"重试几次？", "重試幾次？", "リトライは何回？", "ﾘﾄﾗｲは何回？", "재시도는 몇 번이었지?", "Сколько было ретраев?"},
		"pool_size: 48":          {"连接池多大？", "連線池多大？", "コネクションプールは？", "커넥션 풀은?", "Какой размер пула?"},
		"disk /dev/vdb1 93%":     {"看下磁盘", "看下硬碟", "ディスクを調べて", "디스크를 봐줘", "Что с диском?"},
		"certificate for x.test": {"换掉证书", "換掉憑證", "証明書を替えて", "인증서를 바꿔줘", "Замени сертификаты"},
		"coverage: 71.4%":        {"覆盖率多少？", "覆蓋率多少？", "カバレッジは？", "커버리지가 얼마였나요", "Какое покрытие?"},
		"queue holds 5120":       {"队列里有啥", "佇列裡有什麼", "キューの中身は？", "큐에 뭐가 있어?", "Что в очереди?"},
		"listening on port 9":    {"端口是多少？", "連接埠是多少？", "ポート番号は？", "포트번호는?", "На каком порту?"},
		"server alpha":           {"哪台服务器？", "哪台伺服器？", "サーバーはどれ？", "어느 서버였지?", "Какой сервер?"},
		"commit 3a9f21c":         {"Откати коммит", "Покажи хвост коммита"},
		"name: walrus":           {"Какое имя?"},
	})
}

func TestWordsMatchHoweverTheyAreWritten(t *testing.T) {
	t.Parallel()
	assertBest(t, map[string][]string{
		"夜班的人给大门上了铜锁":    {"锁是谁上的？", "鎖呢"},
		"仓管养的橘猫叫团子":      {"猫在哪？", "那隻貓呢"},
		"담장 옆 꽃은 노랗다":    {"꽃이 어땠지?"},
		"报销须经财务总监签字":     {"報銷要誰簽字？"},
		"會員對帳單每週寄出":      {"会员呢？", "对账"},
		"りんごは青森から届く":     {"りんごはどこから？"},
		"API quota 9090": {"ＡＰＩの９０９０は何？", "９０９０"},
		"ＭＡＸ＿ＦＥＲＲＩＥＳ＝７７": {"maxFerries", "77"},
		"ｶﾞﾗｽ ｺｳｼﾞｮｳ":    {"ガラスは？"},
	})
}

func TestAWordIsNotTranslatedByItsParts(t *testing.T) {
	t.Parallel()
	for prompt, line := range map[string]string{
		"数据呢？":         "database ready",
		"数据库呢？":        "data ready",
		"サポートは？":       "port 9",
		"カタログは？":       "log rotated",
		"ログインは？":       "log rotated",
		"スプーンは？":       "pool drained",
		"포트폴리오는?":      "port 9",
		"프로그램은?":       "log rotated",
		"表演几点？":        "table dropped",
		"Где переезд?": "variable unset",
	} {
		assert.Empty(t, Index{}.With(outputs(line)).Search(prompt, 5, everything), prompt)
	}
}

func TestALongPromptKeepsItsQuestion(t *testing.T) {
	t.Parallel()
	documents := noise(300, 4000) // enough words that many which it lacks seem to be there
	x := Index{}.With(documents).With([]Document{{Step: 300, Turn: 30, Texts: []Text{{Output, "toolchain version 1.26.3 in directory /opt"}}}})
	var strange strings.Builder
	for r := rune(0x5c71); r < 0x5c71+900; r++ {
		strange.WriteRune(r)
	}
	english := strings.ReplaceAll(documents[0].Texts[0].Text[:1200], "q", "unheard")
	for name, prompt := range map[string]string{
		"Chinese around Chinese": preamble + "版本是多少？" + preamble,
		"English around Chinese": english + ". 工具链的版本是多少？",
		"Chinese around English": strange.String() + "。toolchain version",
		"many pairs":             strange.String() + "。工具链的版本是多少？",
	} {
		hits := x.Search(prompt, 3, everything)
		assert.True(t, slices.ContainsFunc(hits, func(h Hit) bool { return h.Step == 300 }), name)
	}
	assert.NotEmpty(t, Index{}.With(outputs("directory /opt")).Search(english+" folder", 3, everything), "a related word")
}

func TestTheClauseThatAsksCountsMost(t *testing.T) {
	t.Parallel()
	assertBest(t, map[string][]string{
		"version 7": {"端口和磁盘先不管，版本是多少"},
		"port 7":    {"版本和磁盘先不管，端口是多少"},
		"disk 7":    nil,
	})
}

func TestAcknowledgementsLookForNothing(t *testing.T) {
	t.Parallel()
	for _, prompt := range []string{
		"好的，没有问题，就这样吧", "嗯，按照你说的方案来做", "可以，接下来你看着处理", "行，就这么办", "收到，辛苦了！", "没什么意见，按计划来",
		"不错不错，继续往下做吧", "对，就是这个意思", "明白了，那就开始吧", "好的，沒有問題，就這樣吧", "謝謝，請繼續", "ＯＫ，继续", "👍 好",
		"はい、それでお願いします", "了解です。そのまま進めてください", "ありがとうございます、問題ありません", "いいですね、その方針で続けて", "わかりました、お任せします",
		"네, 좋습니다. 그대로 진행해 주세요", "알겠어요, 계속하세요", "감사합니다, 문제 없어요", "응 그렇게 해줘", "말씀하신 대로 부탁드립니다",
		"Хорошо, без проблем, так и сделаем", "Да, давай по плану, как ты предложил", "Отлично, спасибо, продолжай", "Ладно, всё верно, действуй",
	} {
		assert.Empty(t, readPrompt(prompt), prompt)
	}
}

func TestAVagueWordCountsWhenItIsAskedAbout(t *testing.T) {
	t.Parallel()
	assertBest(t, map[string][]string{
		"备选方案有三套":              {"刚才的方案是什么", "方案呢？"},
		"план состоит из трёх": {"Какой был план"},
	})
}

func TestEveryConceptHasEveryLanguage(t *testing.T) {
	t.Parallel()
	for english, words := range definitions(codeGlossary, servicesGlossary, toolsGlossary) {
		assert.LessOrEqual(t, len(strings.Fields(english)), 4, "more words on one position would match by chance: %s", english)
		all := strings.Join(words, "")
		for _, script := range []*unicode.RangeTable{unicode.Han, unicode.Hangul, unicode.Cyrillic} {
			assert.True(t, strings.ContainsFunc(all, func(r rune) bool { return unicode.Is(script, r) }), english)
		}
		for _, word := range words {
			mentions := readPrompt(word + "?")
			want := appendTerms(nil, strings.Fields(english)[0])
			assert.True(t, slices.ContainsFunc(mentions, func(m mention) bool {
				return m.concept != nil && (*m.concept)[0] == want[len(want)-1]
			}), "%s does not lead to %s", word, english)
		}
	}
}

func TestGrammarAndGlossaryAgree(t *testing.T) {
	t.Parallel()
	roles := map[string]role{"vague": vague, "light": light, "asking": asking, "filler": filler}
	for name, words := range definitions(grammar) {
		require.Contains(t, roles, name)
		for _, word := range words {
			assert.Equal(t, roles[name], lexicon().words[strings.Map(simplified, lowerForeign(word))].role, word)
		}
	}
}

func TestSimplifyingTwiceChangesNothing(t *testing.T) {
	t.Parallel()
	for r := rune(firstHan); r <= lastHan; r++ {
		require.Equal(t, simplified(r), simplified(simplified(r)), string(r))
	}
}

func BenchmarkSearchChinese8MB(b *testing.B) {
	x := Index{}.With(noise(benchmarkBytes/4000, 4000))
	for b.Loop() {
		x.Search(preamble+"上次提交之后服务器的测试报了什么错误？", 200, everything)
	}
}
