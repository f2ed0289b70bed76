// Package run is the pipeline that every reading command uses. It is shared
// between tokentape's folders and is not API.
//
//	on every core (worker.go)                             in input order
//	read, decode, measure, label, link, price, keep  ─▶  tokenizer vote ─▶ filter ─▶ warm-up ─▶ models ─▶ order
//
// Data goes one way. A stage in input order is a function from one sequence of
// items to another, and [Map] is the list of them. What must be known of the whole
// run beforehand comes from a reading of its own: see survey.go and conversations.go.
package run

import (
	"context"
	"iter"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Source is what to read, how to measure it and which requests to report.
type Source struct {
	Paths       []string
	Input       input.Options
	Analyze     analyze.Options
	Definitions definitions.Choice
	Labels      []LabelRule
	Prices      *analyze.Prices
	Filter      query.Filter
	// Skip applies to what the filter chooses.
	Skip Skip
	// Order and Limit apply after that. A limit of 0 is none.
	Order query.Order
	Limit int
	// Columns are the fields to print, if they were named.
	Columns []query.Field
	// ReadingFlags are the words of the flags that a suggested command needs to understand the input in the same way.
	ReadingFlags []string

	// The rest is set by the consumer.

	// NeedsBytes refuses tables of requests, which are otherwise read like tapes.
	NeedsBytes bool
	// NeedsOutline reads the source once beforehand, to fill in each item's Outline.
	NeedsOutline bool
	// NeedsAll also yields the requests that Filter and Skip leave out, with Chosen false.
	NeedsAll bool
	// NeedsConversations links the requests even if no filter or group asks for that.
	NeedsConversations bool
	// NeedsModels fills in the Models of each item's Outline. Requests that got no answer may then come late.
	NeedsModels bool

	// groupBy says what the outline must have.
	groupBy query.GroupBy
	// linker is set by Shared.
	linker *linker
}

// Shared returns a source that can be read several times, with any filters, and a function
// to call after that. The readings share what came through pipes, and the links between requests.
func (s Source) Shared() (_ Source, release func()) {
	s.Input, release = s.Input.Rereadable()
	if s.linker == nil {
		s.linker = newLinker(s)
	}
	return s, release
}

// withNamedFields sees to it that the fields which filters and groups name are filled in.
func (s Source) withNamedFields() Source {
	named := slices.Concat(s.Filter.Fields(), s.groupBy.Fields(), s.Order.Fields(), s.Columns)
	s.Labels = slices.Concat(s.Labels, impliedLabels(named))
	s.NeedsConversations = s.NeedsConversations || slices.ContainsFunc(named, func(f query.Field) bool { return f.IsLinked })
	return s
}

// GroupedBy returns the source as it must be read for its items to be grouped so.
func (s Source) GroupedBy(by query.GroupBy) Source {
	s.NeedsOutline = by.NeedsOutline()
	s.NeedsModels = s.NeedsModels || by.HasModel()
	s.groupBy = by
	return s
}

// An Item is a request, or else some of the tape's notes of lost traffic.
type Item struct {
	// Request has the numbers that are printed. It is nil in an item of losses.
	Request *analyze.Request
	// Own is the request as tokentape measures it, which differs only under --definitions.
	Own *analyze.Request
	// ByTool is the request as each tool of the source's Definitions measures it.
	ByTool []*analyze.Request
	Losses []tape.Loss
	// LossesStandAlone means that they are of traffic of which the tape has no request.
	LossesStandAlone bool
	// SummaryOnly is set, and Request nil, for a benchmark file that kept no requests.
	SummaryOnly *analyze.BenchmarkRun

	// Chosen is false only if the source has NeedsAll.
	Chosen bool
	// Outline is nil unless the source has NeedsOutline or NeedsModels.
	Outline *query.RunOutline

	// matchesExchange is the part of the filter's verdict that needed the exchange's bytes.
	matchesExchange bool
}

// Mapped is an item with what its consumer kept of the decoded generation.
type Mapped[T any] struct {
	Item
	Kept T
}

// A sequence connects two stages. An error ends it.
type sequence[T any] = iter.Seq2[Mapped[T], error]

// Map yields the source's items in input order. A generation's events are gone by
// then, so keep takes what the consumer needs of them. It is called on several
// goroutines at once, before the passes over the run, and its value must not
// borrow from the generation. The generation of a table's row has no events.
func Map[T any](ctx context.Context, s Source, keep func(analyze.Generation) T) iter.Seq2[Mapped[T], error] {
	return func(yield func(Mapped[T], error) bool) {
		s, release := s.withNamedFields().Shared()
		defer release()
		defer s.linker.report(s.Input.Notify)
		surveyed, err := survey(ctx, s)
		if err != nil {
			yield(Mapped[T]{}, err)
			return
		}
		items := readInOrder(ctx, s, keep)
		items = voteOnTokenizers(items, s.Analyze.Evidence)
		items = applyFilter(items, s)
		items = applySurvey(items, surveyed)
		if s.NeedsModels {
			items = meetModels(items)
		}
		applyOrder(items, s)(yield)
	}
}

// Items is [Map] for a consumer that needs nothing of the events.
func Items(ctx context.Context, s Source) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for mapped, err := range Map(ctx, s, keepNothing) {
			if !yield(mapped.Item, err) {
				return
			}
		}
	}
}

func keepNothing(analyze.Generation) struct{} { return struct{}{} }

// Requests is [Items] for a consumer that needs no losses either.
func Requests(ctx context.Context, s Source) iter.Seq2[*analyze.Request, error] {
	return func(yield func(*analyze.Request, error) bool) {
		for item, err := range Items(ctx, s) {
			if item.Request == nil && err == nil {
				continue
			}
			if !yield(item.Request, err) {
				return
			}
		}
	}
}
