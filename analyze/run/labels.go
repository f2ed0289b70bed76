package run

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// A LabelRule labels requests as they are read. It leaves a label that is already there.
type LabelRule struct {
	name string
	// valueOf returns "" for a request that gets no label.
	valueOf func(*analyze.Request, *stream.Stream) string
}

// maxLabelLength keeps a rule that points at a prompt from copying all of it into every row.
const maxLabelLength = 256

// ParseBodyLabel reads [NAME=]PATH, where the path is keys of the request's JSON with dots between them.
func ParseBodyLabel(text string) (LabelRule, error) {
	name, path, isNamed := strings.Cut(text, "=")
	if !isNamed {
		path = text
		name = path[strings.LastIndex(path, ".")+1:]
	}
	if name == "" || slices.Contains(strings.Split(path, "."), "") {
		return LabelRule{}, errors.New("give a key of the request's body, like user or tenant=metadata.user_id")
	}
	return bodyLabel(name, path), nil
}

func bodyLabel(name, path string) LabelRule {
	return LabelRule{name, func(_ *analyze.Request, s *stream.Stream) string {
		v := s.Request.At(path)
		switch v.Kind() {
		case jsonview.Number, jsonview.True, jsonview.False:
			return string(v.Raw())
		default:
			return v.Text()
		}
	}}
}

// ParseHeaderLabel reads [NAME=]HEADER.
func ParseHeaderLabel(text string) (LabelRule, error) {
	name, header, isNamed := strings.Cut(text, "=")
	if !isNamed {
		header = text
		name = strings.ToLower(text)
	}
	if name == "" || header == "" {
		return LabelRule{}, errors.New("give a request header, like X-Tenant or tenant=X-Tenant-Id")
	}
	return LabelRule{name, func(_ *analyze.Request, s *stream.Stream) string {
		if value := s.Exchange.Request.Headers.Get(header); value != tape.Redacted {
			return value
		}
		return ""
	}}, nil
}

// ParseUpstreamLabel reads NAME=URL. Requests that went to that address, or below its path, get upstream=NAME.
func ParseUpstreamLabel(text string) (LabelRule, error) {
	name, address, _ := strings.Cut(text, "=")
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	want, err := url.Parse(address)
	if name == "" || err != nil || want.Host == "" {
		return LabelRule{}, errors.New("give a name and an address, like gpu-1=http://10.0.0.5:8000")
	}
	folder := strings.TrimSuffix(want.Path, "/") + "/"
	return LabelRule{"upstream", func(r *analyze.Request, _ *stream.Stream) string {
		got := upstreamOf(r)
		sameHost := strings.EqualFold(got.Host, want.Host) || want.Port() == "" && strings.EqualFold(got.Hostname(), want.Hostname())
		if sameHost && strings.HasPrefix(got.Path+"/", folder) {
			return name
		}
		return ""
	}}, nil
}

// upstreamOf returns an empty URL if the request's is unknown.
func upstreamOf(r *analyze.Request) *url.URL {
	if r.URL == nil {
		return &url.URL{}
	}
	parsed, err := url.Parse(*r.URL)
	if err != nil {
		return &url.URL{}
	}
	return parsed
}

// impliedLabels returns the rules for labels.user and labels.upstream, which need
// no flag. They apply only when named, since a user's id does not belong in every output.
func impliedLabels(named []query.Field) (rules []LabelRule) {
	for _, field := range named {
		switch field.Name {
		case "labels.user":
			rules = append(rules, bodyLabel("user", "user"), bodyLabel("user", "metadata.user_id"), bodyLabel("user", "safety_identifier"))
		case "labels.upstream":
			rules = append(rules, LabelRule{"upstream", func(r *analyze.Request, _ *stream.Stream) string { return upstreamOf(r).Host }})
		}
	}
	return rules
}

func applyLabels(rules []LabelRule, g analyze.Generation) {
	r := g.Request
	for _, rule := range rules {
		if _, has := r.Labels[rule.name]; has {
			continue
		}
		if value := rule.valueOf(r, stream.Of(g)); value != "" {
			labels := map[string]string{rule.name: printable.Head(value, maxLabelLength)}
			maps.Copy(labels, r.Labels) // those may be shared with other exchanges
			r.Labels = labels
		}
	}
}
