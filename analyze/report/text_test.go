package report

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
)

func TestFiguresKeepAboutThreeDigits(t *testing.T) {
	for value, want := range map[float64]string{0: "0.00", 0.0123: "0.012", 1.234: "1.23", 9.996: "10.0", 123.45: "123.5", 999.96: "1,000", -54321.5: "-54,322"} {
		if got := figure(&value); got != want {
			t.Errorf("%v is %q, want %q", value, got, want)
		}
	}
	if got := figure(nil); got != "-" {
		t.Errorf("an unknown figure is %q", got)
	}
}

func TestColumnsAlignByTheirWidthOnScreen(t *testing.T) {
	rows := table{align: "lr"}
	rows.add("模型", "1")
	rows.add("m", "200")
	if got := strings.Join(rows.lines(), "\n"); got != "模型    1\nm     200" {
		t.Errorf("\n%s", got)
	}
}

func TestMarkdownCellsStayText(t *testing.T) {
	var out strings.Builder
	rows := table{align: "l"}
	rows.add("[a](http://b) | <i> @c")
	(&sheet{w: &out, markdown: true}).table(rows)
	if want := `| \[a\](http:&#8203;//b) \| &lt;i&gt; @&#8203;c |` + "\n|:--|\n"; out.String() != want {
		t.Errorf("%q", out.String())
	}
}

func TestJSONEscapesControlsThatTerminalsObey(t *testing.T) {
	var out strings.Builder
	if err := JSON(&out, "<\u009b2J\x1b"); err != nil || out.String() != `"<\u009b2J\u001b"`+"\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
}

func TestAShowCommandTakesNoNameForAFlagOrAShellWord(t *testing.T) {
	got := run.Suggester{}.Show(&analyze.Request{File: "-a $(b)", Exchange: "--force"})
	if want := `tokentape show './-a $(b)' -- --force`; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}
