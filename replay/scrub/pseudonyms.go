package scrub

import (
	"strings"
	"sync"
)

const (
	// shortName is the size up to which two names could draw the same pseudonym by chance.
	shortName = 24
	// Once digits alone have failed this often, letters stand in for them too.
	digitDraws = 8
	maxDraws   = 200
)

// pseudonyms replace names so that, throughout a run, equal ones stay equal and different ones different.
type pseudonyms struct {
	mu     sync.Mutex
	source source
	// owners leads from a short pseudonym to its name.
	owners map[string]string
	// toolOwners does so for each character of the tools' names.
	toolOwners map[toolCharacter]rune
}

// A toolCharacter is a stand-in, after a certain beginning of a tool's name.
type toolCharacter struct {
	after   chain
	standIn rune
}

func newPseudonyms() *pseudonyms {
	return &pseudonyms{source: newSource(), owners: map[string]string{}, toolOwners: map[toolCharacter]rune{}}
}

// rename replaces a name in place.
func (p *pseudonyms) rename(name spelling) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(name.bytes) > shortName {
		p.source.rename(name, 0)
		return
	}
	original := string(name.bytes)
	for draw := range uint64(maxDraws) {
		copy(name.bytes, original)
		if draw >= digitDraws {
			name.replace(digitToLetter)
		}
		p.source.rename(name, draw)
		if owner, isTaken := p.owners[string(name.bytes)]; !isTaken || owner == original {
			remember(p.owners, string(name.bytes), original)
			return
		}
	}
}

func digitToLetter(r rune) rune {
	if '0' <= r && r <= '9' {
		return 'a' + r - '0'
	}
	return r
}

// renameTool replaces, in place, the part of a tool's name that follows before. Names
// that start alike get pseudonyms that do, so that fragments still join to the whole.
// It returns the chain of the name so far. That of nothing is the zero chain.
func (p *pseudonyms) renameTool(before chain, fragment spelling) chain {
	p.mu.Lock()
	defer p.mu.Unlock()
	fragment.replace(func(r rune) rune {
		after := p.source.extend(before, uint64(r))
		out := p.freeStandIn(before, r, after.number())
		before = after
		return out
	})
	return before
}

// freeStandIn avoids the stand-ins of other characters that followed the same beginning.
func (p *pseudonyms) freeStandIn(before chain, r rune, random uint64) (out rune) {
	like := r
	for draw := range uint64(maxDraws) {
		if draw == maxDraws/2 && classOf(byte(min(r, 0x7f))) != separator {
			like = 'A' // all the stand-ins of its own kind are taken
		}
		out = standIn(like, random+draw)
		key := toolCharacter{before, out}
		if owner, isTaken := p.toolOwners[key]; !isTaken || owner == r {
			remember(p.toolOwners, key, r)
			break
		}
	}
	return out
}

// maxCachedName is the size of the longest name whose pseudonym a session remembers.
const maxCachedName = 128

// rename gives a name its pseudonym, in place. Most come again in every event, so they are remembered.
func (s *session) rename(name spelling) {
	if len(name.bytes) > maxCachedName || !name.escaped {
		s.names.rename(name)
		return
	}
	if pseudonym, isKnown := s.renamed[string(name.bytes)]; isKnown {
		copy(name.bytes, pseudonym)
		return
	}
	original := string(name.bytes)
	s.names.rename(name)
	if len(s.renamed) < maxCachedNames {
		s.renamed[original] = string(name.bytes)
	}
}

const maxCachedNames = 256

// pseudonym is rename for a string. Percent signs go, since their digits would no longer be hexadecimal.
func (s *session) pseudonym(name string) string {
	spelled := []byte(strings.ReplaceAll(name, "%", "x"))
	s.rename(spelling{bytes: spelled})
	return string(spelled)
}

// renameUnlessStructure keeps a name that is made of an API's words.
func (s *session) renameUnlessStructure(name []byte) {
	if !isStructure(string(name)) {
		s.rename(spelling{bytes: name})
	}
}
