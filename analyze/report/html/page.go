// Package html writes a report as one self-contained web page. It is shared
// between tokentape's folders and is not API.
//
// A collector watches a run go by and keeps, in bounded memory, figures of all
// requests and the detail of a few. Those go into the page as JSON, which
// the scripts in assets draw.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

//go:embed assets
var assets embed.FS

const (
	// detailBudget is how many bytes of a page may be about single requests. All else takes well under two million.
	detailBudget = 8_000_000
	maxGroups    = 200
)

// A page is all that the scripts know. assets/data.js describes it for them.
type page struct {
	Version     string                 `json:"version"`
	Text        bool                   `json:"text"`
	Checks      []analyze.Check        `json:"checks"`
	Runs        []runData              `json:"runs"`
	Comparison  *comparison            `json:"comparison,omitempty"`
	Explanation *explanationData       `json:"explanation,omitempty"`
	Goodput     *analyze.Goodput       `json:"goodput,omitempty"`
	Server      *analyze.ServerFigures `json:"server,omitempty"`
	Caching     *cachingData           `json:"caching,omitempty"`
	// Percentiles are names like "p99.9", if some were asked for.
	Percentiles []string `json:"percentiles,omitempty"`
	// Tool is the one whose figures replace tokentape's, and Tools are those that stand beside them.
	Tool    *toolData  `json:"tool,omitempty"`
	Tools   []toolData `json:"tools,omitempty"`
	GroupBy []string   `json:"group_by,omitempty"`
	// Saturation is a sentence, if the groups are stages.
	Saturation string `json:"saturation,omitempty"`
	// Groups are the first of GroupCount.
	Groups     []groupData `json:"groups,omitempty"`
	GroupCount int         `json:"group_count"`
}

type groupData struct {
	Name string `json:"name"`
	// Where picks the group's requests.
	Where       string   `json:"where,omitempty"`
	ArrivalRate *float64 `json:"arrival_rate,omitempty"`
	// Stage has numbers and our own words, and no text from a tape.
	Stage *query.Stage `json:"stage,omitempty"`
	// Summaries has one for each run.
	Summaries []figures `json:"summaries"`
	// Verdicts has the figures that are clearly better or worse in a comparison.
	Verdicts map[string]compare.Verdict `json:"verdicts,omitempty"`
}

func percentileNames(percents []float64) (names []string) {
	for _, percent := range percents {
		names = append(names, stats.PercentileName(percent))
	}
	return names
}

// filterOf leaves out a condition on a value that the page has only shortened or escaped.
func filterOf(condition string) string {
	if len(condition) > messageLength || printable.Line(condition) != condition {
		return ""
	}
	return condition
}

func (p *page) addGroup(g groupData) {
	p.GroupCount++
	if p.GroupCount <= maxGroups {
		p.Groups = append(p.Groups, g)
	}
}

// write takes a collector and a summary for each run.
func (p *page) write(w io.Writer, collectors []*collector, summaries ...*analyze.Summary) error {
	p.Version, p.Checks = tape.Release(), analyze.Checks()
	var names []string
	for i, c := range collectors {
		data, err := c.data(summaries[i], detailBudget/len(collectors))
		if err != nil {
			return err
		}
		p.Runs, names = append(p.Runs, data), append(names, data.Name)
	}
	// Marshal escapes "<", so nothing in the data can end its element.
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	layout, err := template.ParseFS(assets, "assets/page.html")
	if err != nil {
		return err
	}
	style, script := concatenate("assets/*.css"), "'use strict';\n"+concatenate("assets/*.js")+"main();\n"
	return layout.Execute(w, map[string]any{
		"Title":  strings.Join(names, " against "),
		"Policy": fmt.Sprintf(policy, digest(style), digest(script)),
		"Style":  template.HTML("<style>" + style + "</style>"),
		"Data":   template.HTML(`<script type="application/json" id="data">` + string(data) + "</script>"),
		"Script": template.HTML("<script>" + script + "</script>"),
	})
}

// policy allows the page its own style and script, no request, and no way to turn a string into markup.
const policy = "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

func concatenate(pattern string) string {
	var all []byte
	names, _ := fs.Glob(assets, pattern) // embedded files cannot fail
	for _, name := range names {
		text, _ := assets.ReadFile(name)
		all = append(all, text...)
	}
	// A browser hashes the text with its line ends normalised, and a Windows checkout may have changed them.
	return strings.ReplaceAll(string(all), "\r\n", "\n")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}
