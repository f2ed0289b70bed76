package repro

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// repetition suspects pieces that start with the one before.
func (e evidence) repetition() []suspect {
	if !e.verdict.cumulative {
		return nil
	}
	previous := map[dialect.Channel][]byte{}
	deltas := e.Map(func(_ int, event *reshape.Event) {
		var edits []reshape.Edit
		for _, p := range event.Pieces {
			if repeated := previous[p.Channel]; bytes.HasPrefix(event.Text(p), repeated) {
				edits = append(edits, reshape.Edit{Start: p.Start, End: p.Start + len(repeated)})
			}
			previous[p.Channel] = event.Text(p)
		}
		event.Edit(edits...)
	})
	return []suspect{{"each event repeats all the text so far, instead of only adding to it", deltas}}
}

// A channelText is the pieces of one channel, joined, as they are spelled in JSON.
type channelText struct {
	channel    dialect.Channel
	text       []byte
	pieces     int
	firstEvent int
}

func (e evidence) channelTexts() (texts []channelText) {
	for i, event := range e.Events {
		for _, p := range event.Pieces {
			at := slices.IndexFunc(texts, func(t channelText) bool { return t.channel == p.Channel })
			if at < 0 && len(texts) == maxSuspectEvents {
				continue
			}
			if at < 0 {
				at = len(texts)
				texts = append(texts, channelText{channel: p.Channel, firstEvent: i})
			}
			texts[at].text = append(texts[at].text, event.Text(p)...)
			texts[at].pieces++
		}
	}
	return texts
}

// withText returns the response with all of a channel's output in its first piece, which becomes text.
func (e evidence) withText(t channelText, text []byte) reshape.Response {
	emptied := make([]bool, len(e.Events))
	r := e.Map(func(i int, event *reshape.Event) {
		var edits []reshape.Edit
		for _, p := range event.Pieces {
			if p.Channel == t.channel {
				edits = append(edits, reshape.Edit{Start: p.Start, End: p.End, With: text})
				text = nil
			}
		}
		emptied[i] = i > t.firstEvent && event.Role == reshape.Output && len(edits) > 0 && len(edits) == len(event.Channels)
		event.Edit(edits...)
	})
	return r.Only(func(i int) bool { return !emptied[i] })
}

// pieces suspects that a channel is not sent all at once.
func (e evidence) pieces() (suspects []suspect) {
	texts := e.channelTexts()
	for _, t := range texts {
		if t.pieces < 2 {
			continue
		}
		subject := "the output comes"
		if t.channel.Type == dialect.Arguments {
			subject = "the arguments of " + e.describeCall(t.channel) + " come"
		} else if len(texts) > 1 {
			subject = fmt.Sprintf("the %v comes", t.channel.Type)
		}
		suspects = append(suspects, suspect{fmt.Sprintf("%s in %d pieces", subject, t.pieces), e.withText(t, t.text)})
	}
	return suspects
}

// contents suspects what a channel says, by having it say something harmless.
func (e evidence) contents() (suspects []suspect) {
	for _, t := range e.channelTexts() {
		quoted := printable.Line(printable.Head(string(t.text), 60))
		if t.channel.Type == dialect.Arguments {
			trigger := fmt.Sprintf(`the arguments of %s are "%s"`, e.describeCall(t.channel), quoted)
			suspects = append(suspects, suspect{trigger, e.withText(t, []byte("{}"))})
		} else {
			trigger := fmt.Sprintf(`the %v is "%s"`, t.channel.Type, quoted)
			suspects = append(suspects, suspect{trigger, e.withText(t, []byte(harmlessText))})
		}
	}
	return suspects
}

func (e evidence) describeCall(channel dialect.Channel) string {
	for _, call := range e.Calls {
		if call.Channel == channel && call.Name != "" {
			return "the call of " + printable.Quote(call.Name)
		}
	}
	return "a tool call"
}

// laterParts suspects that there is more than one choice, or more than one tool call.
func (e evidence) laterParts() []suspect {
	suspects := []suspect{{"the response has more than one choice", e.Without(func(c dialect.Channel) bool { return c.Choice > 0 })}}
	if n := len(e.Calls); n > 1 {
		trigger := "the response has a second tool call"
		if n > 2 {
			trigger = fmt.Sprintf("the response has %d tool calls instead of %d", n, n-1)
		}
		if name := e.Calls[n-1].Name; name != "" {
			trigger += " (" + printable.Quote(name) + ")"
		}
		suspects = append(suspects, suspect{trigger, withoutLastCall(e.Response)})
	}
	return suspects
}

// sortsOfOutput suspects all the output of one sort other than text.
func (e evidence) sortsOfOutput() (suspects []suspect) {
	var sorts []dialect.ChannelType
	for _, event := range e.Events {
		for _, c := range event.Channels {
			if c.Type != dialect.Text && !slices.Contains(sorts, c.Type) {
				sorts = append(sorts, c.Type)
			}
		}
	}
	for _, sort := range sorts {
		trigger := fmt.Sprint("the response has ", sort)
		if sort == dialect.Arguments {
			trigger = "the response has a tool call"
		}
		suspects = append(suspects, suspect{trigger, e.Without(func(c dialect.Channel) bool { return c.Type == sort })})
	}
	return suspects
}

// lists suspects each list of several objects, which is how one event holds two calls or choices.
func (e evidence) lists() (suspects []suspect) {
	var doc jsonview.Doc
	for i, event := range e.Events {
		start := bytes.IndexByte(event.Raw, '{')
		end := bytes.LastIndexByte(event.Raw, '}') + 1
		if start < 0 || end <= start || doc.Parse(event.Raw[start:end]) != nil {
			continue
		}
		for _, list := range listsOfObjects(doc.Root()) {
			if len(suspects) == maxSuspectEvents {
				return suspects
			}
			_, firstEnd := list.First().Span()
			_, listEnd := list.Span()
			shorter := e.Map(func(j int, event *reshape.Event) {
				if j == i {
					event.Edit(reshape.Edit{Start: start + firstEnd, End: start + listEnd - len("]")})
				}
			})
			trigger := fmt.Sprintf("the list %s of event %d has more than one entry", printable.Quote(string(list.Key())), i+1)
			suspects = append(suspects, suspect{trigger, shorter})
		}
	}
	return suspects
}

// listsOfObjects returns the arrays of several objects in v, the inner ones first.
func listsOfObjects(v jsonview.Value) (lists []jsonview.Value) {
	for _, member := range v.Members() {
		lists = append(lists, listsOfObjects(member)...)
	}
	for _, element := range v.Elements() {
		lists = append(lists, listsOfObjects(element)...)
	}
	if v.Len() > 1 && v.First().Kind() == jsonview.Object {
		lists = append(lists, v)
	}
	return lists
}
