package packets

import (
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// troubles returns a sentence for each thing that kept some of the file's traffic from being read.
func (r *fileReader) troubles(isCut bool) (lost []string, refused string) {
	for gap, message := range r.collector.gaps.Messages() {
		if gap == Refused {
			refused = message // a file may hold any traffic, so this need not be a model server
		} else {
			lost = append(lost, message)
		}
	}
	if r.dropped > 0 {
		lost = append(lost, fmt.Sprintf("the capture dropped %s; %s", printable.Count(int64(r.dropped), "packet"), gapTexts[MissedPackets].remedy))
	}
	if r.unknownLink != nil {
		lost = append(lost, fmt.Sprintf("packets of link type %d cannot be read; capture on an Ethernet, loopback or tunnel interface, or on any", *r.unknownLink))
	}
	if isCut {
		lost = append(lost, fmt.Sprintf("the file ends in the middle of packet %d; stop the capture with Ctrl-C before copying it", r.frames+1))
	}
	return lost, refused
}

// reportGaps tells the user what could not be read, and puts it on the tape as losses, so that it outlasts a conversion.
func (r *fileReader) reportGaps(isCut bool) {
	lost, refused := r.troubles(isCut)
	if refused != "" {
		r.sink.Notef("%s", refused)
	}
	var losses []tape.Loss
	for _, message := range lost {
		r.sink.Notef("%s", message)
		losses = append(losses, tape.Loss{Error: message})
	}
	if r.sink.Count() > 0 && len(losses) > 0 {
		r.sink.Add(&tape.Exchange{Losses: losses})
	}
}

// nothingRead is the error of a capture that gave no exchange. Like damage, it leaves other files readable.
type nothingRead string

func (n nothingRead) Error() string { return string(n) }
func (n nothingRead) Unwrap() error { return tape.ErrDamaged }

func (r *fileReader) explainNothingRead(isCut bool) nothingRead {
	causes, refused := r.troubles(isCut)
	if refused != "" {
		causes = append(causes, refused)
	}
	if len(causes) > 0 {
		return nothingRead("no request could be read: " + strings.Join(causes, ". Also, "))
	}
	return nothingRead(fmt.Sprintf("there is no HTTP request in its %s; check the capture's interface and filter, "+
		"and that the client does not use HTTP/3", printable.Count(r.frames, "packet")))
}
