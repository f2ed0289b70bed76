package scrub

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
)

// A chain is a secret digest of all the text up to a point. The stand-in for a
// character is drawn from it, so it depends on everything before: a word gets
// different letters each time, and yet equal texts stay equal.
type chain [aes.BlockSize]byte

func (c chain) number() uint64 { return binary.LittleEndian.Uint64(c[:]) }

// Chains with different purposes start apart.
const (
	forText = iota
	forName
	forSalt
)

// A source extends chains under a key that is never stored.
type source struct {
	block cipher.Block
	// scratch saves an allocation for each block.
	scratch *chain
}

func newSource() source {
	key := make([]byte, 16)
	_, _ = rand.Read(key) // it never fails
	block, _ := aes.NewCipher(key)
	return source{block, new(chain)}
}

func (s source) start(purpose byte, n uint64) chain { return s.extend(chain{15: purpose}, n) }

func (s source) extend(c chain, n uint64) chain {
	*s.scratch = c
	binary.LittleEndian.PutUint64(s.scratch[:], c.number()^n)
	s.block.Encrypt(s.scratch[:], s.scratch[:])
	return *s.scratch
}

// extendBy extends a chain by each character of a text.
func (s source) extendBy(c chain, text spelling) chain {
	for _, r := range text.characters() {
		c = s.extend(c, uint64(r))
	}
	return c
}

// scramble replaces text in place, by the salt and the position alone.
func (s source) scramble(salt chain, text spelling) {
	used := len(salt)
	text.replace(func(r rune) rune {
		if used == len(salt) {
			salt = s.extend(salt, 0)
			used = 0
		}
		random := binary.LittleEndian.Uint16(salt[used:])
		used += 2
		return standIn(r, uint64(random))
	})
}

// rename replaces a name in place, by the whole of it and the number of the draw.
func (s source) rename(name spelling, draw uint64) {
	s.scramble(s.extendBy(s.start(forName, draw), name), name)
}
