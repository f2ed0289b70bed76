package input_test

import (
	"fmt"
	"strings"
	"testing"
)

const lastInteraction = "- {request: {method: GET}, response: {code: 200, body: last}}\n"

func TestYAMLAliasesRepeatOnlyUpToTheLimit(t *testing.T) {
	first := "- &i {request: {method: GET}, response: {code: 200, body: " + strings.Repeat("a", 1<<20) + "}}\n"
	r := readText(t, "interactions:\n"+first+strings.Repeat("- *i\n", 20000)+lastInteraction)
	equal(t, []any{len(r.exchanges), r.incomplete}, []any{65, true})
	equal(t, string(r.exchanges[len(r.exchanges)-1].Body()), "last")
	contains(t, r.notices, "interaction 65: it was skipped", "limit of 64 MiB")
}

func TestYAMLAliasTreesAndCyclesCostOnlyTheirInteraction(t *testing.T) {
	var tree strings.Builder
	tree.WriteString("&a0 [x]")
	for level := range 40 {
		fmt.Fprintf(&tree, ", &a%d [*a%d, *a%d]", level+1, level, level)
	}
	for _, body := range []string{"[" + tree.String() + "]", "&cycle [*cycle]"} {
		r := readText(t, "interactions:\n- {request: {method: GET}, response: {code: 200, body: "+body+"}}\n"+lastInteraction)
		equal(t, bodies(r), []string{"last"})
		contains(t, r.notices, "interaction 1: it was skipped")
	}
}
