package messages

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"image"
	_ "image/gif" // the four formats that the API takes
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"regexp"

	_ "golang.org/x/image/webp"
)

// Token rates for current models. Each thread corrects their sum by the usage that the API reports.
const (
	bytesPerToken          = 2.5 // of JSON-encoded text
	signatureBytesPerToken = 3.6
	blockOverhead          = 8
	callOverhead           = 30
	referenceTokens        = 400 // a typical tool definition

	imagePatch     = 28 // pixels along each side of one token
	imageMaxEdge   = 2576
	imageMaxTokens = 4784
	// unseenImageTokens stands for an image that is given by URL or file id.
	unseenImageTokens = 1600
	// pageTokens is a PDF page's text plus its picture.
	pageTokens = 2250 + 1550
	// unseenPages stands for a document that is given by URL or file id.
	unseenPages = 3
	// maxInflated bounds the work of counting the pages of one PDF.
	maxInflated = 16 << 20
)

func textTokens(length int) int { return blockOverhead + int(float64(length)/bytesPerToken) }

// thinkingTokens goes by the signature where the text is hidden or only a summary.
func thinkingTokens(signature, block int) int {
	return max(int(float64(signature)/signatureBytesPerToken), int(float64(block-signature)/bytesPerToken))
}

// sourceData returns the type of a media source and a reader of its base64 data.
func sourceData(source []byte) (kind string, data io.Reader) {
	var encoded []byte
	s := scanner{data: source}
	for key := range s.members() {
		switch value := s.word(); string(key) {
		case "type":
			kind = string(value)
		case "data":
			encoded = value
		}
	}
	return kind, base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded))
}

func imageTokens(source []byte) int {
	_, data := sourceData(source)
	config, _, err := image.DecodeConfig(data)
	if err != nil || config.Width < 1 || config.Height < 1 {
		return unseenImageTokens
	}
	w, h := float64(config.Width), float64(config.Height)
	scale := min(1, imageMaxEdge/max(w, h))
	return min(imageMaxTokens, int(math.Ceil(w*scale/imagePatch)*math.Ceil(h*scale/imagePatch)))
}

func documentTokens(source []byte) int {
	switch kind, data := sourceData(source); kind {
	case "base64":
		pdf, _ := io.ReadAll(data) // a damaged file is counted as far as it goes
		return pageTokens * max(1, countPages(pdf))
	case "url", "file":
		return pageTokens * unseenPages
	}
	return textTokens(len(source))
}

var (
	pageObject   = regexp.MustCompile(`/Type\s*/Page\b`)
	objectStream = regexp.MustCompile(`(?s)/ObjStm\b.{0,400}?stream\r?\n`)
)

// countPages counts page objects, also those packed into compressed object streams. An estimate
// needs no more, and a full PDF parser would be a large surface for untrusted files.
func countPages(pdf []byte) int {
	pages := len(pageObject.FindAllIndex(pdf, -1))
	budget := int64(maxInflated)
	for _, match := range objectStream.FindAllIndex(pdf, -1) {
		stream, err := zlib.NewReader(bytes.NewReader(pdf[match[1]:]))
		if err != nil {
			continue
		}
		objects, _ := io.ReadAll(io.LimitReader(stream, budget)) // as above
		pages += len(pageObject.FindAllIndex(objects, -1))
		if budget -= int64(len(objects)); budget == 0 {
			break
		}
	}
	return pages
}
