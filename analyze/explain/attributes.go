package explain

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An attribute is something that requests share and that --where can ask for:
// a label's value, or an upstream. It is a position in [attributes].
type attribute int32

type attributeInfo struct {
	field, value string
	// namesServer tells an attribute of the server from one of the client.
	namesServer bool
	// onlyURL is the URL of an upstream's requests, as long as all have the same.
	onlyURL string
}

type attributes struct {
	all    []attributeInfo
	byName map[[2]string]attribute
	// values counts the distinct values of each field.
	values map[string]int
}

// serverLabels are the labels that are taken to name the server behind an address.
var serverLabels = []string{"replica", "backend", "upstream", "server", "engine", "instance", "pod", "node"}

// mostValues bounds the memory for a label that has a new value on every request.
const mostValues = 10_000

const urlField = "url"

// find returns the attribute for a field's value, or false if the field has too many.
func (a *attributes) find(field, value string) (attribute, bool) {
	found, known := a.byName[[2]string{field, value}]
	if known {
		return found, true
	}
	if a.values[field] >= mostValues {
		return 0, false
	}
	if a.byName == nil {
		a.byName = map[[2]string]attribute{}
		a.values = map[string]int{}
	}
	found = attribute(len(a.all))
	a.all = append(a.all, attributeInfo{field: field, value: value})
	a.byName[[2]string{field, value}] = found
	a.values[field]++
	return found, true
}

// of returns the attributes of a request, in a fixed order.
func (a *attributes) of(address string, labels map[string]string) []attribute {
	found := make([]attribute, 0, len(labels)+1)
	if upstream, ok := a.upstream(address); ok {
		found = append(found, upstream)
	}
	for name, value := range labels {
		if label, ok := a.find("labels."+name, value); ok {
			a.all[label].namesServer = slices.Contains(serverLabels, name)
			found = append(found, label)
		}
	}
	slices.SortFunc(found, func(x, y attribute) int { return strings.Compare(a.all[x].field, a.all[y].field) })
	return found
}

func (a *attributes) upstream(address string) (attribute, bool) {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return 0, false
	}
	host, _, _ := strings.Cut(rest, "/")
	upstream, ok := a.find(urlField, address[:len(scheme)+len("://")+len(host)])
	if !ok {
		return 0, false
	}
	info := &a.all[upstream]
	if !info.namesServer {
		info.namesServer = true
		info.onlyURL = address
	} else if info.onlyURL != address {
		info.onlyURL = ""
	}
	return upstream, true
}

// condition returns the --where condition that picks the requests with an attribute.
func (a *attributes) condition(of attribute) string {
	info := a.all[of]
	if info.field != urlField {
		return equals(info.field, info.value)
	}
	// A query is left out of reports, since it may hold anything.
	parsed, err := url.Parse(info.onlyURL)
	if err == nil && info.onlyURL != "" && parsed.RawQuery == "" {
		return equals(urlField, info.onlyURL)
	}
	return urlField + "~^" + regexp.QuoteMeta(info.value) + "/"
}

// equals spells a condition so that --where reads the value back as it is.
func equals(field, value string) string {
	switch {
	case value != "" && value != "null" && !strings.ContainsAny(value, " \t\r\n\f,\"'=~"):
		return field + "=" + value
	case !strings.Contains(value, `"`):
		return field + `="` + value + `"`
	case !strings.Contains(value, "'"):
		return field + "='" + value + "'"
	default:
		return field + `~"^` + strings.ReplaceAll(regexp.QuoteMeta(value), `"`, `\x22`) + `$"`
	}
}
