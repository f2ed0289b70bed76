package conversation

// A Break is a turn for which the server did not find the previous turn's prompt in its cache.
type Break struct {
	Cause Cause
	// At is the first place that differs, as a path in the request's body, or "".
	At string
	// Tokens is how many should have been cached, and were not.
	Tokens int64
}

// A Cause is why a cache missed.
type Cause string

// The causes, in the order in which they are tried.
const (
	ModelChanged    Cause = "model-changed"
	ToolsReordered  Cause = "tools-reordered"
	ToolsChanged    Cause = "tools-changed"
	SystemChanged   Cause = "system-changed"
	HistoryChanged  Cause = "history-changed"
	SettingsChanged Cause = "settings-changed"
	NotRequested    Cause = "not-requested"
	Expired         Cause = "expired"
	Unexplained     Cause = "unexplained"
)

// explanations say what each cause means and what to do about it, in the order of the causes.
var explanations = []Explanation{
	{ModelChanged, "Each model has a cache of its own.", "Keep a conversation on one model."},
	{ToolsReordered, "The same tools came in another order.", "Sort the tools before sending them."},
	{ToolsChanged, "A tool was added, removed or described anew.", "Send the same tools on every turn, and limit them with tool_choice."},
	{SystemChanged, "The system prompt changed.", "Move what varies, such as the time, into the last message."},
	{HistoryChanged, "An earlier message was edited or dropped.", "Only append to the history, or shorten it seldom and by a lot."},
	{SettingsChanged, "A setting that the cache depends on changed.", "Keep that setting the same throughout a conversation."},
	{NotRequested, "No cache mark covered the messages.", "Put cache_control on the last message, and see that no gateway drops it."},
	{Expired, "The turns were further apart than the cache's lifetime.", "Ask for a longer lifetime, if it costs less than the misses."},
	{Unexplained, "Nothing changed, so the entry was evicted or is on another replica.", "Send a conversation's turns to one replica, or give the cache more memory."},
}

// An Explanation is for people.
type Explanation struct {
	Cause           Cause
	Meaning, Remedy string
}

// Explain returns the explanation of a cause, which is empty if there is no such cause.
func Explain(cause string) Explanation {
	for _, e := range explanations {
		if string(e.Cause) == cause {
			return e
		}
	}
	return Explanation{}
}

// Causes lists the causes.
func Causes() (causes []string) {
	for _, e := range explanations {
		causes = append(causes, string(e.Cause))
	}
	return causes
}

const (
	// Caches work in blocks, so a loss of up to blockTokens is no break.
	blockTokens = 128
	// Providers cache no prompt that is shorter than some minimum, which depends on the model.
	usualMinimum   = 1024
	highestMinimum = 4096
)

// A cache is what a run shows of the way in which a server caches.
type cache struct {
	// smallest is the fewest tokens that it was seen to read or write, or 0 if it never did.
	smallest int64
	// worksUnmarked means that it cached a prompt that had no mark.
	worksUnmarked bool
	// ignoresBilling means that it leaves the billing block out of the prompt.
	ignoresBilling bool
}

type caches map[server]cache

// learnCaches takes turns that have been linked.
func learnCaches(turns []*turn) caches {
	all := caches{}
	for _, t := range turns {
		setup := t.prompt.setup.Value()
		c := all[setup.server]
		for _, tokens := range [...]int64{t.cachedTokens, t.writtenTokens} {
			if tokens > 0 && (c.smallest == 0 || tokens < c.smallest) {
				c.smallest = tokens
			}
		}
		c.worksUnmarked = c.worksUnmarked || t.cachedTokens > 0 && !setup.cache.HasMarks
		c.ignoresBilling = c.ignoresBilling || setup.server.host == "api.anthropic.com" || t.hitDespiteBilling()
		all[setup.server] = c
	}
	return all
}

func (t *turn) hitDespiteBilling() bool {
	lost, known := t.lostTokens()
	return known && lost <= blockTokens && t.prompt.billing != t.parent.prompt.billing
}

// lostTokens returns how much of the previous turn's prompt was not found in the cache.
func (t *turn) lostTokens() (tokens int64, known bool) {
	if t.parent == nil || t.parent.inputTokens == unknownCount || t.inputTokens == unknownCount || t.cachedTokens == unknownCount {
		return 0, false
	}
	return min(t.inputTokens, t.parent.inputTokens) - t.cachedTokens, true
}

func (t *turn) cacheBreak(c cache) *Break {
	lost, known := t.lostTokens()
	if !known || lost <= blockTokens || t.isScrubbed || t.parent.isScrubbed || t.parent.wasTooShortToCache(c) {
		return nil
	}
	cause, at := t.prompt.changeFrom(&t.parent.prompt, !c.ignoresBilling)
	if cause == "" {
		cause = t.causeWithoutChange(c)
	}
	return &Break{Cause: cause, At: at, Tokens: lost}
}

func (t *turn) wasTooShortToCache(c cache) bool {
	if t.cachedTokens > 0 || t.writtenTokens > 0 || c.smallest > 0 && c.smallest <= t.inputTokens {
		return false
	}
	// A server that is asked to cache a prompt, and counts its writes, says so when it declines.
	declined := t.prompt.setup.Value().cache.MarksMessages && t.writtenTokens == 0
	return t.inputTokens < usualMinimum || declined && t.inputTokens < highestMinimum
}

func (t *turn) causeWithoutChange(c cache) Cause {
	now, before := t.prompt.setup.Value().cache, t.parent.prompt.setup.Value().cache
	if now.NeedsMarks && !c.worksUnmarked && (!now.MarksMessages || !before.MarksMessages) {
		return NotRequested
	}
	if apart, known := since(t.parent.start, t.start); known && apart > before.Lifetime {
		return Expired
	}
	return Unexplained
}
