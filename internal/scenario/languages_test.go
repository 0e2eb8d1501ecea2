package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRecallLeadsFromOtherLanguagesToEnglishOutput(t *testing.T) {
	t.Parallel()
	const (
		line     = "the certificate is renewed each spring"
		preamble = "周五我要给隔壁部门的几位新同学讲讲这段经历，幻灯片还差两三张没写完，老板催得挺紧，午饭都没顾上吃，楼下装修又吵得人头疼，所以劳烦你翻翻早先的材料，"
	)
	c := knowing(t, line, "the canteen serves lentils at noon")
	for _, prompt := range []string{
		"证书多久换一次？", preamble + "证书多久换一次？", "憑證多久換一次？", "ｃｅｒｔｉｆｉｃａｔｅは？",
		"証明書はいつ替えますか", "인증서는 언제 바꾸나요?", "Когда меняют сертификат?",
	} {
		x := c.w.adopt(c.Clone()).say(prompt)
		assertRecalls(t, x, line)
		assertHides(t, x, "lentils")
	}
}

func TestAnAcknowledgementRecallsNothingInAnyLanguage(t *testing.T) {
	t.Parallel()
	said := []string{
		"好的，没有问题，就按照这个方案来做吧", "はい、問題ありません。そのまま進めてください",
		"네, 좋습니다. 그대로 진행해 주세요", "Хорошо, без проблем, действуй по плану",
	}
	c := knowing(t, said...)
	for _, prompt := range said {
		assert.Zero(t, c.w.adopt(c.Clone()).say(prompt).note.Recalled, prompt)
	}
	assertRecalls(t, c.say("方案是什么？"), said[0])
}
