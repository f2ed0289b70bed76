package stream

// A Handle lets analyze.Generation carry its stream to tokentape's other
// packages without showing the type in the API. It is embedded there.
type Handle struct{ stream *Stream }

// HandleOf returns a handle on the stream.
func HandleOf(s *Stream) Handle { return Handle{s} }

func (h Handle) held() *Stream { return h.stream }

// Of returns the decoded stream of an analyze.Generation, which has the method because it embeds a [Handle].
func Of(generation interface{ held() *Stream }) *Stream { return generation.held() }
