package check

import (
	"net/http"
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
)

var wrongContentType = &Check{
	ID:      "wrong-content-type",
	Level:   Warning,
	Summary: "the Content-Type does not fit the body",
	Explanation: "Under status 200, server-sent events come with a type that is not text/event-stream, or one JSON reply " +
		"comes with that type. Clients choose their parser by it. Case, a charset, a list of types, JSON lines, " +
		"Gemini's array, a body that is only an error, and a response whose headers were not kept do not count.",
	Blame:  server,
	Remedy: "Make the server or gateway set the type by the body that it really sends, not by the request or by its framework's default.",
	Run:    findWrongContentType,
}

const eventStreamType = "text/event-stream"

func findWrongContentType(s *stream.Stream) *Evidence {
	response := &s.Exchange.Response
	if response.Status != http.StatusOK || len(s.Events) == 0 {
		return nil
	}
	var stated string
	var saysEvents bool
	for _, header := range response.Headers {
		if strings.EqualFold(header.Name, "content-type") {
			stated = header.Value
			saysEvents = saysEvents || strings.Contains(strings.ToLower(stated), eventStreamType)
		}
	}
	isOnlyError := s.Has(stream.Failure) && len(s.Outputs) == 0
	switch {
	case isOnlyError:
		return nil
	case s.Framing == framing.SSE && !saysEvents && stated != "":
		return at(0, "the body is server-sent events, and its Content-Type is %s", printable.Quote(printable.Head(stated, 100)))
	case s.Framing == framing.SSE && stated == "" && hasAllHeaders(s):
		return at(0, "the body is server-sent events, and it has no Content-Type")
	case s.Framing == framing.JSON && saysEvents && !s.Streamed && s.Result == stream.OK:
		return at(0, "the body is one JSON reply, and its Content-Type is %s", eventStreamType)
	default:
		return nil
	}
}

// hasAllHeaders leaves out other tools' files, which often keep only some.
func hasAllHeaders(s *stream.Stream) bool {
	source := s.Exchange.Request.Source
	return len(s.Exchange.Response.Headers) > 0 && (source == "" || strings.HasPrefix(source, "tokentape/"))
}
