package secrets

import "regexp"

const cardKind = "card-number"

// issued matches the numbers of Visa, Mastercard, Discover, JCB, UnionPay and
// American Express. Longer and shorter ones are far more often ids than cards.
var issued = regexp.MustCompile(`^(?:(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13})$`)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// joins reports whether the byte at i makes a neighbouring number part of something longer.
func joins(text string, i, step int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i] | 0x20
	beyond := i + step
	return isDigit(text[i]) || ('a' <= c && c <= 'z') || text[i] == '_' ||
		((text[i] == '.' || text[i] == '-') && beyond >= 0 && beyond < len(text) && isDigit(text[beyond]))
}

func findCards(text string) (found []span) {
	for from := 0; from < len(text); from++ {
		if !isDigit(text[from]) || joins(text, from-1, -1) {
			continue
		}
		var digits [16]byte
		n := 0
		for to := from; to < len(text) && n < len(digits); to++ {
			if isDigit(text[to]) {
				digits[n] = text[to]
				n++
			} else if n%2 != 0 || n < 4 || !isDigit(text[to-1]) || (text[to] != ' ' && text[to] != '-') {
				break
			}
			if n >= 15 && isDigit(text[to]) && !joins(text, to+1, 1) && isCard(digits[:n]) {
				found = append(found, span{from, to + 1, cardKind})
				from = to
				break
			}
		}
	}
	return found
}

// isCard checks the issuer and Luhn's check digit.
func isCard(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		value := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			value = value*2%10 + value/5
		}
		sum += value
	}
	return sum%10 == 0 && issued.Match(digits)
}
