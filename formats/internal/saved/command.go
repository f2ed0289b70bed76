package saved

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/literal"
	"github.com/tokentape/tokentape/formats/tape"
)

// A command is a curl command that sends data. It stands in for the request.
type command struct {
	method, url string
	headers     tape.Headers
	// body is "" unless all its settings are shown.
	body    string
	hasData bool
	piped   bool
	// section is the one that the command starts.
	section *section
}

var (
	curlName = regexp.MustCompile(`(^|[\s>$#%])curl(\.exe)? `)
	// shortFlags matches a run of flags whose last takes a value: -d, -sNd or -XPOST.
	shortFlags = regexp.MustCompile(`(?s)^-[sSNLikvf]*([dHXoumwxAebc])(.*)`)
	urlStart   = regexp.MustCompile(`^(\w+://|[\w.${}<>\[\]:-]+(/|:\d+$))`)
	// otherValueFlags have values that could be taken for the URL.
	otherValueFlags = []string{"--output", "--proxy", "--cacert", "--cert", "--key", "--user", "--user-agent", "--referer", "--cookie", "--unix-socket", "--trace", "--trace-ascii"}
)

// parseCurl reads the curl command on the line that text starts with. It returns
// nil if there is none, or if that sends no data and so asks for no generation.
func parseCurl(text string) (c *command, rest string) {
	line, _, following := cutLine(text)
	name := curlName.FindStringIndex(line)
	if name == nil {
		return nil, ""
	}
	end := len(text) - len(following) + commandLength(following)
	typed, after, ok := splitCommand(text[name[1]:end])
	if !ok {
		return nil, ""
	}
	c = &command{piped: typed.piped}
	for words := typed.words; len(words) > 0; {
		words = c.takeArgument(words)
	}
	if !c.hasData {
		return nil, ""
	}
	if c.body == "@-" {
		c.body = typed.input
	}
	c.body = requestJSON(c.body)
	return c, text[end-len(after):]
}

// promptKeys hold the long parts of a request, which people shorten. No check takes their absence for a setting.
var promptKeys = []string{"messages", "input", "contents", "prompt", "system"}

// requestJSON returns the JSON that a command sends, without any prompt that is shortened.
// It returns "" for a file's name, and where a setting may have been left out.
func requestJSON(data string) string {
	if gjson.Valid(data) && gjson.Parse(data).IsObject() {
		return data
	}
	body := literal.Parse(data).Value
	if i := slices.IndexFunc(body.Items, func(v literal.Value) bool { return v.Key == "tools" && v.HasAbridged() }); i >= 0 {
		body.Items[i] = member("tools", someTools(body.Items[i]))
	}
	body.Items = slices.DeleteFunc(body.Items, func(v literal.Value) bool {
		return slices.Contains(promptKeys, v.Key) && v.HasAbridged()
	})
	if body.Kind != literal.Object || body.Unclosed || body.HasAbridged() {
		return ""
	}
	return body.JSON()
}

// someTools keeps the tools that are shown whole. An empty entry stands for the others, so the list is known to be incomplete.
func someTools(shortened literal.Value) literal.Value {
	whole := slices.DeleteFunc(shortened.Items, literal.Value.HasAbridged)
	return literal.Value{Kind: literal.List, Items: append(whole, object())}
}

func (c *command) declinesStream() bool { return gjson.Get(c.body, "stream").Type == gjson.False }

// commandLength returns the length of the lines before the next event, fence or command.
func commandLength(text string) int {
	rest := text
	for rest != "" {
		line, _, after := cutLine(rest)
		if startsEvent(line) || isBoundary(line) {
			break
		}
		rest = after
	}
	return len(text) - len(rest)
}

// takeArgument takes the first word, with its value if it has one, and returns the rest.
func (c *command) takeArgument(words []string) []string {
	flag := words[0]
	words = words[1:]
	var value string
	if m := shortFlags.FindStringSubmatch(flag); m != nil {
		flag, value = "-"+m[1], m[2]
	} else if strings.HasPrefix(flag, "--") {
		flag, value, _ = strings.Cut(flag, "=")
	}
	takeValue := func() string {
		if value == "" && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		return value
	}
	switch {
	case flag == "-d" || flag == "--json" || strings.HasPrefix(flag, "--data"):
		c.hasData = true
		c.body = takeValue()
	case flag == "-H" || flag == "--header":
		addHeader(&c.headers, takeValue())
	case flag == "-X" || flag == "--request":
		c.method = strings.ToUpper(takeValue())
	case flag == "--url":
		c.url = takeValue()
	case shortFlags.MatchString(flag) || slices.Contains(otherValueFlags, flag):
		takeValue()
	case c.url == "" && flag != "" && flag[0] != '-' && (urlStart.MatchString(flag) || flag[0] == '$'):
		c.url = flag
	}
	return words
}

// takeCommand returns the command whose output comes next, in the given section or else after a
// head. Where several commands stand above and apart from it, it cannot be told whose it is.
func (p *paste) takeCommand(output *section) *command {
	commands := p.commands
	p.commands = nil
	if len(commands) == 0 {
		return nil
	}
	latest := commands[len(commands)-1]
	if len(commands) > 1 && latest.section != output {
		return nil
	}
	return latest
}

// useCommand fills in what x does not know of its request. c may be nil.
func (p *paste) useCommand(x *tape.Exchange, c *command) {
	if c == nil || x.Request.Method == http.MethodGet {
		return
	}
	p.usedCommand = true
	setRequestBody(x, c.body)
	if x.Request.Method != "" { // curl -v printed the head
		return
	}
	x.Request.Method = cmp.Or(c.method, http.MethodPost)
	x.Request.Headers = c.headers
	if c.url == "" {
		return
	}
	address := c.url
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	_, hostAndPath, _ := strings.Cut(address, "://")
	host, path, hasPath := strings.Cut(hostAndPath, "/")
	if _, err := url.Parse(address); err == nil && !strings.Contains(host, "$") {
		x.Request.URL = address
	} else if hasPath { // the host is a variable or a placeholder
		x.Request.Target = "/" + path
	}
}
