package explain

const bufferingID = "buffering"

var buffering = &cause{
	id:    bufferingID,
	looks: "bytes come in blocks, whatever the event boundaries",
	remedy: "Turn off buffering and compression of streams between the server and the recorder " +
		"(nginx: proxy_buffering off, or the header X-Accel-Buffering: no).",
	find:     findBuffering,
	describe: describeBuffering,
	fewest:   5,
	weight:   15,
}

// blockEvents is more events than one step of speculative decoding usually brings.
const blockEvents = 6

// comesInBlocks reports whether a stream's events came many at a time, from the
// first on. A very fast server's do too, but with no time between them.
func (r *request) comesInBlocks() bool {
	if !r.streamed || r.firstBlock < blockEvents || r.events < blockEvents*r.blocks {
		return false
	}
	return (r.last-r.start)/float64(r.blocks) >= shortestDelay
}

func findBuffering(f *fleet) {
	for _, s := range f.servers {
		// If every reply is one block, they may as well have been made that fast.
		paceIsKnown := countOf(s.requests, func(r *request) bool { return r.blocks > 1 || r.flaggedBuffered }) >= fewestForNormal
		for _, r := range s.requests {
			if !r.comesInBlocks() || r.isHeldByClient() {
				continue
			}
			held := min(r.lateWait, explained(float64(r.firstBlock-1)*s.normal.gap, r.lateWait))
			if paceIsKnown && held >= s.normal.outputMargin() {
				f.claimWait(bufferingID, waitHit(r, held))
			} else if held > 0 {
				r.lateWait -= held
			}
			r.lateOutput = 0
			r.stalls = nil
		}
	}
}

func describeBuffering(e *episode) {
	var events, blocks int
	held := e.requests()
	for _, r := range held {
		events += int(r.events)
		blocks += int(r.blocks)
	}
	e.say("Their %s came in %s, and the first block held a median of %s.",
		count(events, "output event"), count(blocks, "block"), number(median(held, func(r *request) float64 { return float64(r.firstBlock) })))
	e.sayWaits(held)
	e.blameAny(held)
	e.show(held, e.culprit, waitedAsLong(held))
}
