package simulator

import (
	"encoding/base64"
	"image"
	_ "image/gif"  // registers the format
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"math"
	"regexp"
	"strings"

	_ "golang.org/x/image/webp" // registers the format
)

const (
	defaultBytesPerToken   = 2.4
	signatureBytesPerToken = 3.6
	blockOverhead          = 3
	pdfPageTokens          = 3000 // its text and its picture
	patchPixels            = 28
)

// picture is the size of an image in pixels.
type picture struct{ width, height int }

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

func (p *parser) textTokens(size int) int { return int(math.Ceil(float64(size) / p.bytesPerToken)) }

// measure sets the size of b without the blocks inside it.
func (p *parser) measure(b *Block, o object) {
	b.tokens = blockOverhead
	switch b.Type {
	case typeText, typeCompaction:
		b.tokens += p.textTokens(len(b.Text))
	case typeThinking, typeRedacted:
		b.tokens += max(p.textTokens(len(b.Text)), int(float64(len(b.Signature))/signatureBytesPerToken))
	case typeToolUse, typeToolResult:
		b.tokens += p.textTokens(len(b.Name) + len(b.Input))
	case "image":
		b.images = []picture{measureImage(o.child("source"))}
	case typeDocument:
		source := o.child("source")
		if kind := source.text("type"); kind == typeText || kind == "content" {
			b.tokens += p.textTokens(len(b.opaque) + len(source["content"]))
			return
		}
		// A PDF that cannot be read, or that is behind a URL, counts as a page.
		pdf, _ := base64.StdEncoding.DecodeString(source.text("data"))
		b.pages = max(1, len(pdfPage.FindAllIndex(pdf, -1)))
		b.tokens += b.pages * pdfPageTokens
	default:
		b.tokens += p.textTokens(len(encode(o)))
	}
}

// measureImage takes an image that it cannot read, or that is behind a URL, for
// one megapixel.
func measureImage(source object) picture {
	config, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(source.text("data"))))
	if err != nil {
		return picture{1000, 1000}
	}
	return picture{config.Width, config.Height}
}

func (p picture) tokens(model *Model) int {
	edge, most := 2576.0, 4784
	if model.SmallImages {
		edge, most = 1568, 1568
	}
	scale := min(1, edge/float64(max(p.width, p.height, 1)))
	patches := func(pixels int) int { return int(math.Ceil(math.Floor(float64(pixels)*scale) / patchPixels)) }
	return min(most, patches(p.width)*patches(p.height))
}

func (b *Block) size(model *Model) int {
	tokens := b.tokens
	for _, p := range b.images {
		tokens += p.tokens(model)
	}
	return tokens
}
