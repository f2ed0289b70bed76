// Package html writes a report as one self-contained web page. It is shared
// between tokentape's folders and is not API.
//
// A [Collector] watches a run go by and keeps, in bounded memory, figures of all
// requests and the detail of a few. [Write] puts those in a page as JSON, which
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
	"github.com/tokentape/tokentape/formats/version"
)

//go:embed assets
var assets embed.FS

// detailBudget is how many bytes of a page may be about single requests. All
// else takes well under a megabyte.
const detailBudget = 8_000_000

// A page is all that the scripts know. assets/data.js describes it for them.
type page struct {
	Version string          `json:"version"`
	Text    bool            `json:"text"`
	Checks  []analyze.Check `json:"checks"`
	Runs    []runData       `json:"runs"`
	// Result is what the same command prints as JSON.
	Result any `json:"result"`
}

// Write writes the page of a summary and its run, or of a comparison and its two.
func Write(w io.Writer, result any, runs ...*Collector) error {
	p := page{Version: version.Number(), Checks: analyze.Checks(), Result: result}
	var names []string
	for _, c := range runs {
		data, err := c.data(detailBudget / len(runs))
		if err != nil {
			return err
		}
		p.Runs, p.Text, names = append(p.Runs, data), p.Text || c.text, append(names, data.Name)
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
