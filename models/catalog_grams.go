package models

import "strings"

// grams has one bit set for each run of two or three bytes in a text. A needle
// with a run whose bit is clear is not in the text, which then need not be read.
type grams [16]uint64

func eachGram(text string, visit func(bit uint32)) {
	const spread, keepTenBits = 0x9E3779B1, 22
	for i := 1; i < len(text); i++ {
		pair := uint32(text[i-1])<<8 | uint32(text[i])
		visit(pair * spread >> keepTenBits)
		if i > 1 {
			visit((uint32(text[i-2])<<16 | pair) * spread >> keepTenBits)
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
