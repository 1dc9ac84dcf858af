package catalog

import (
	"math"
	"strings"
)

// grams has one bit set for each run of two to four bytes in a text. A needle
// with a run whose bit is clear is not in the text, which then need not be read.
type grams [16]uint64

func eachGram(text string, visit func(bit uint32)) {
	const spread, keepTenBits = 0x9E3779B1, 22
	var lastFour uint32
	for i := range len(text) {
		lastFour = lastFour<<8 | uint32(text[i])
		for length := 2; length <= min(4, i+1); length++ {
			run := lastFour & (math.MaxUint32 >> (32 - 8*length))
			visit(run * spread >> keepTenBits)
		}
	}
}

func gramsOf(text string) (g grams) {
	eachGram(text, func(bit uint32) { g[bit/64] |= 1 << (bit % 64) })
	return g
}

// haystack is a text with its grams, or with those of a text that it is part of.
type haystack struct {
	text  string
	grams *grams
}

type needle struct {
	text string
	bits []uint32
}

func newNeedle(text string) needle {
	n := needle{text: text}
	eachGram(text, func(bit uint32) { n.bits = append(n.bits, bit) })
	return n
}

func (h haystack) has(n *needle) bool {
	for _, bit := range n.bits {
		if h.grams[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return strings.Contains(h.text, n.text)
}
