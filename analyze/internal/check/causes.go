package check

import "slices"

// CauseOf returns the finding at the root of another, among the findings of one
// request. A finding that follows from none of them is its own cause.
func CauseOf(id string, findings []string) string {
	position := Position(id)
	if position < 0 { // a later release wrote the table of requests
		return id
	}
	for _, cause := range All[position].FollowsFrom {
		if slices.Contains(findings, cause.ID) {
			return CauseOf(cause.ID, findings)
		}
	}
	return id
}

// Position returns the place of a check's id in All, or -1.
func Position(id string) int {
	return slices.IndexFunc(All, func(c *Check) bool { return c.ID == id })
}
