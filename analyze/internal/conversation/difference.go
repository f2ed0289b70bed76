package conversation

import (
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Difference is the first value in which two turns' prompts differ. A side is "" if it has no such value.
type Difference struct{ Before, Now string }

// DifferenceBehind returns the words behind a break, given the two turns' streams. It is zero if the cause is no change.
func DifferenceBehind(cause Cause, before, now *stream.Stream) Difference {
	a, _ := before.Request.Chat(before.Dialect)
	b, _ := now.Request.Chat(now.Dialect)
	var h hasher
	switch cause {
	case ModelChanged:
		if before.Request.Model() != now.Request.Model() {
			return Difference{before.Request.Model(), now.Request.Model()}
		}
		return Difference{before.Model, now.Model}
	case ToolsReordered:
		return Difference{strings.Join(a.ToolNames(), ", "), strings.Join(b.ToolNames(), ", ")}
	case ToolsChanged:
		names := Difference{strings.Join(a.ToolNames(), ", "), strings.Join(b.ToolNames(), ", ")}
		if names.Before != names.Now {
			return names
		}
		return h.firstDifference(a.Tools.Value, b.Tools.Value)
	case SystemChanged:
		return h.systemDifference(&a, &b)
	case HistoryChanged:
		return h.firstDifference(a.Messages.Value, b.Messages.Value)
	case SettingsChanged:
		return h.settingsDifference(&before.Request, &now.Request)
	default:
		return Difference{}
	}
}

func (h *hasher) systemDifference(a, b *dialect.Chat) Difference {
	if h.asRead(a.System.Value) != h.asRead(b.System.Value) {
		return h.firstDifference(a.System.Value, b.System.Value)
	}
	if billing := b.System.Value.First(); dialect.IsBillingBlock(billing) {
		return Difference{a.System.Value.First().Get("text").Text(), billing.Get("text").Text()}
	}
	return h.firstDifference(a.Messages.Value, b.Messages.Value)
}

func (h *hasher) settingsDifference(a, b *dialect.Request) Difference {
	for _, key := range dialect.CacheSettings {
		before, now := a.At(key), b.At(key)
		if (before.Exists() || now.Exists()) && h.asRead(before) != h.asRead(now) {
			return Difference{key + ": " + string(before.Raw()), key + ": " + string(now.Raw())}
		}
	}
	return Difference{}
}

// firstDifference goes into two values that differ as far as they have the same shape.
func (h *hasher) firstDifference(a, b jsonview.Value) Difference {
	a = onlyText(a).Or(a)
	b = onlyText(b).Or(b)
	switch {
	case a.Kind() == jsonview.Array && b.Kind() == jsonview.Array:
		before, now := readBlocks(a), readBlocks(b)
		for i := range min(len(before), len(now)) {
			if h.asRead(before[i]) != h.asRead(now[i]) {
				return h.firstDifference(before[i], now[i])
			}
		}
	case a.Kind() == jsonview.Object && b.Kind() == jsonview.Object && a.Get("role").Text() == b.Get("role").Text():
		for _, now := range b.Members() {
			key := now.Key()
			before := a.Get(string(key))
			switch {
			case isUnreadMember(now) || !before.Exists():
			case isClientsOwnJSON(key, now) && h.inOrder(before) != h.inOrder(now):
				return Difference{before.Printed(), now.Printed()}
			case h.asRead(before) != h.asRead(now):
				return h.firstDifference(before, now)
			}
		}
	}
	return Difference{a.Printed(), b.Printed()}
}

func readBlocks(list jsonview.Value) (blocks []jsonview.Value) {
	for _, block := range list.Elements() {
		if !isUnread(block) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
