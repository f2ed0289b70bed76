package check

import (
	"bytes"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

var degenerateLoop = &Check{
	ID:      "degenerate-loop",
	Level:   Warning,
	Summary: "the output repeats itself until it is cut off",
	Explanation: "Text or reasoning ends, at the token limit or a hang-up, in one unit of up to 200 bytes that comes 16 or " +
		"more times over 512 or more bytes. Those tokens are billed for nothing. A normal stop, numbered lines, a " +
		"table's rule, and requests with ignore_eos or min_tokens do not count.",
	Blame: model,
	Remedy: "Check the sampling settings (temperature 0, no repetition penalty) and the chat template. A run of one " +
		"character such as ! usually means NaN in the model's computation.",
	Run: findLoop,
}

const (
	longestUnit   = 200
	leastRepeats  = 16
	leastLoopSize = 512
)

func findLoop(s *stream.Stream) *Evidence {
	for _, choice := range s.Choices {
		wasCut := dialect.MeaningOf(choice.Reason) == dialect.HitLimit || s.Result == stream.Cancelled && choice.FinishEvent == stream.NoEvent
		if !wasCut {
			continue
		}
		var last *stream.Channel
		for c := range s.ChannelsOf(choice) {
			last = c
		}
		if last == nil || !isWords(last.Type) {
			continue
		}
		start, period := closingLoop(last.Meant)
		if period == 0 || isTableRule(last.Meant, start) {
			continue
		}
		if s.Request.SetsMinimumLength() {
			return nil
		}
		unit := printable.Quote(printable.Head(string(last.Meant[start:start+period]), 50))
		return inText(last, start, "the %s ends in %s, %d times over", last.Type, unit, (len(last.Meant)-start)/period)
	}
	return nil
}

// closingLoop finds where the text starts to repeat its shortest unit up to its end. The period is 0 if it does not, or not for long enough.
func closingLoop(text []byte) (start, period int) {
	text = bytes.TrimSuffix(text, []byte("\ufffd")) // a limit can cut a character
	end := len(text)
	if end < leastLoopSize {
		return 0, 0
	}
	for period = 1; period <= longestUnit; period++ {
		start = end - max(leastLoopSize, leastRepeats*period)
		if start < 0 {
			break
		}
		if text[end-1] != text[end-1-period] || !bytes.Equal(text[start:end-period], text[start+period:]) {
			continue
		}
		for start > 0 && text[start-1] == text[start-1+period] {
			start--
		}
		for i := 1; i < utf8.UTFMax && !utf8.RuneStart(text[start]); i++ {
			start++
		}
		return start, period
	}
	return 0, 0
}

// isTableRule reports whether the loop is within the line under a Markdown table's head, and of a width that tables have.
func isTableRule(text []byte, start int) bool {
	const widest = 2048
	line := text[bytes.LastIndexByte(text[:start], '\n')+1:]
	return len(line) <= widest && bytes.ContainsRune(line, '|') && bytes.ContainsRune(line, '-') && len(bytes.Trim(line, "|-: ")) == 0
}
