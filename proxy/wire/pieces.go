package wire

import "bytes"

// A value of this size is worth not copying.
const largeValue = 32 << 10

// Pieces is a message that is written one piece after another.
type Pieces [][]byte

// Len returns the message's size.
func (p Pieces) Len() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}

// Join returns the message in one piece.
func (p Pieces) Join() []byte {
	if len(p) == 1 {
		return p[0]
	}
	return bytes.Join(p, nil)
}

// enclosing returns the object with inner as one more member. Inner's large values are pieces of their own.
func (o Object) enclosing(name string, inner Object) Pieces {
	out := o.JSON()
	out = append(appendString(append(out[:len(out)-1], ','), name), ":{"...)
	return inner.piecesBetween(out, "}}", largeValue)
}

// piecesBetween puts the members between out and end. A value of at least ownPiece bytes is not copied.
func (o Object) piecesBetween(out []byte, end string, ownPiece int) (pieces Pieces) {
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, member.Name), ':')
		if len(member.Value) < ownPiece {
			out = append(out, member.Value...)
		} else {
			pieces = append(pieces, out, member.Value)
			out = nil
		}
	}
	return append(pieces, append(out, end...))
}

// Pieces is JSON without a copy of the values that are more than a few lines long.
func (o Object) Pieces() Pieces { return o.piecesBetween([]byte{'{'}, "}", 512) }

// ListPieces is ResultPieces for a result that starts with a list, whose items are not copied.
func ListPieces(id Value, key string, items []Pieces, rest Object) Pieces {
	head := envelope(id).JSON()
	head = append(appendString(append(head[:len(head)-1], `,"result":{`...), key), ":["...)
	pieces := append(make(Pieces, 0, 2*len(items)+2), head)
	comma := []byte{','}
	for i, item := range items {
		if i > 0 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, item...)
	}
	tail := []byte{']'}
	if len(rest) > 0 {
		tail = append(tail, ',')
	}
	return append(pieces, append(append(tail, rest.JSON()[1:]...), '}'))
}
