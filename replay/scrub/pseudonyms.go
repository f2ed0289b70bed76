package scrub

import (
	"slices"
	"sync"
	"unicode"
)

const (
	// shortName is the length up to which two names could draw the same pseudonym.
	shortName = 12
	// Once digits alone fail this often, letters stand in for them too.
	digitDraws = 8
	maxDraws   = 200
)

// pseudonyms replace names so that equal ones stay equal, and different ones different.
type pseudonyms struct {
	mu     sync.Mutex
	source source
	owners map[string]string // by pseudonym
}

// rename replaces a name in place.
func (p *pseudonyms) rename(name []rune) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(name) > shortName {
		p.source.rename(name, 0)
		return
	}
	original := slices.Clone(name)
	for draw := range uint64(maxDraws) {
		for i, r := range original {
			if name[i] = r; draw >= digitDraws && r <= '9' && unicode.IsDigit(r) {
				name[i] = 'a' + r - '0'
			}
		}
		p.source.rename(name, draw)
		if owner, taken := p.owners[string(name)]; !taken || owner == string(original) {
			remember(p.owners, string(name), string(original))
			return
		}
	}
}
