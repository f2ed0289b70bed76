package tape

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"
)

// A small compressed file can hold any amount of text, so an exchange may take only this much memory.
const (
	maxTextExchange = 512 << 20
	// textRowCost is the memory that a row takes besides its data, in analysis too.
	textRowCost = 64
)

// ReadText yields the exchanges of a tape in the text form. A line that cannot
// be read, or is over 256 MiB, yields an [ErrDamaged] error and a [Loss], and
// reading goes on. The rows may also be indented, or gathered in an array.
func ReadText(r io.Reader) iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		reader := textReader{yield: yield}
		rows := newRowScanner(r)
		for {
			text, err := rows.next()
			reader.position = rows.position
			var goOn bool
			switch {
			case err == nil:
				goOn = reader.read(text)
			case errors.Is(err, errLongLine):
				goOn = reader.skip(err)
			case err == io.EOF: //nolint:errorlint // a wrapped EOF is a cut
				reader.flush()
				return
			default:
				reader.stop(err)
				return
			}
			if !goOn {
				return
			}
		}
	}
}

// A textReader gathers rows into exchanges. Its methods report whether to go on.
type textReader struct {
	yield    func(*Exchange, error) bool
	position position
	seen     recentIDs

	x Exchange
	// size is what x's rows would take if all were kept.
	size int64
}

func (t *textReader) read(text []byte) bool {
	in, err := parseTextRow(text)
	if tooNew := checkVersion(in.Version); tooNew != nil {
		t.yield(nil, tooNew)
		return false
	}
	if err == nil {
		err = checkNames(in.Exchange, in.Kind)
	}
	if err != nil {
		return t.skip(fmt.Errorf("%w; mend the %s or copy the file again", err, t.position.unit))
	}
	r := in.row()
	if r.kind == kindUnknown {
		return true
	}
	if in.Exchange != t.x.ID || r.kind == kindRequest {
		if t.seen.resumed(in.Exchange) && r.kind != kindRequest {
			t.yield(nil, shuffled(t.position.String(), in.Exchange))
			return false
		}
		if !t.flush() {
			return false
		}
		t.x.reset(in.Exchange)
		t.size = 0
	}
	if in.StartUnixNS != nil && t.x.Start.IsZero() {
		t.x.Start = time.Unix(0, *in.StartUnixNS)
	}
	return t.add(r)
}

func checkNames(exchange, kind string) error {
	switch {
	case exchange == "" || kind == "":
		return errors.New(`a row needs "exchange" and "kind"`)
	case strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
		// A later version's kind is ignored, which a misspelt one must not be.
		return fmt.Errorf("%.40q is not a kind of row", kind)
	}
	return nil
}

// add keeps a row, unless the exchange is over the limit. Even then it keeps the end.
func (t *textReader) add(r row) bool {
	wasOver := t.size > maxTextExchange
	t.size += int64(len(r.data)) + textRowCost
	switch {
	case t.size <= maxTextExchange, r.kind == kindEnd && t.x.End.Outcome == "":
		t.x.add(r)
		return true
	case wasOver:
		return true
	}
	cause := fmt.Sprintf("over the text form's limit of %d MiB", maxTextExchange>>20)
	t.x.addLoss(Offset{}, "the exchange is "+cause)
	return t.yield(nil, damagef("%s: exchange %q is %s, so its later chunks were skipped; keep it as Parquet", t.position, t.x.ID, cause))
}

// skip reports a row that cannot be read.
func (t *textReader) skip(cause error) bool {
	t.markGap()
	return t.yield(nil, damagef("%s: %w", t.position, cause))
}

// stop reports that the rest of the file cannot be read.
func (t *textReader) stop(cause error) {
	t.markGap()
	if t.flush() {
		t.yield(nil, damagef("%s: %w; the %ss before it were read", t.position, cause, t.position.unit))
	}
}

// markGap notes a lost row in the exchange it fell in, so that the gap is not blamed on the server.
func (t *textReader) markGap() {
	t.size += textRowCost
	if t.x.ID != "" && t.x.End.Outcome == "" && t.size <= maxTextExchange {
		t.x.addLoss(Offset{}, fmt.Sprintf("%s of the file was unreadable", t.position))
	}
}

func (t *textReader) flush() bool {
	switch {
	case t.x.ID == "":
		return true
	case t.x.InParts():
		return t.yield(t.x.detach(), nil)
	}
	return t.yield(&t.x, nil)
}
