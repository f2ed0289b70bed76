package saved

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	// maxRepeated is how much the aliases of one file may repeat. An alias takes
	// five bytes and can stand for megabytes.
	maxRepeated = 64 << 20
	// nodeCost is what a node counts for, besides its text.
	nodeCost = 32
)

var errAliasLimit = fmt.Errorf("it was skipped, since with it YAML aliases would repeat more than the limit of %d MiB", maxRepeated>>20)

// An aliasBudget counts what is read more than once in a YAML file.
type aliasBudget struct {
	repeated int64
	// sizes has the size, with aliases expanded, of the nodes that were read.
	sizes map[*yaml.Node]int64
}

func newAliasBudget() *aliasBudget { return &aliasBudget{sizes: map[*yaml.Node]int64{}} }

// spend counts what n repeats, or refuses it and counts nothing.
func (b *aliasBudget) spend(n node) error {
	if n.absent() {
		return nil
	}
	before := b.repeated
	b.measure(n.yaml)
	if b.repeated > maxRepeated {
		b.repeated = before
		return errAliasLimit
	}
	return nil
}

// measure visits each node once, however often it is repeated.
func (b *aliasBudget) measure(n *yaml.Node) int64 {
	const tooLarge = maxRepeated + 1
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if size, seen := b.sizes[n]; seen {
		b.repeated += size
		return size
	}
	b.sizes[n] = tooLarge // true of a node that turns out to contain itself
	size := int64(len(n.Value)) + nodeCost
	for _, child := range n.Content {
		size += b.measure(child)
	}
	b.sizes[n] = min(size, tooLarge)
	return b.sizes[n]
}
