package html

import (
	"regexp"
	"testing"
)

// The scripts share one scope, in which a second function of a name replaces the first without a word.
func TestScriptsDeclareEachNameOnce(t *testing.T) {
	declared := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^function (\w+)`).FindAllStringSubmatch(concatenate("assets/*.js"), -1) {
		if declared[match[1]] {
			t.Errorf("%s is declared twice", match[1])
		}
		declared[match[1]] = true
	}
}
