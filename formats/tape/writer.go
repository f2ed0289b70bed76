package tape

import "errors"

// A Writer writes exchanges to a tape, in bounded memory.
type Writer struct {
	format interface {
		write(x *Exchange) error
		close() error
	}
}

// Write appends x to the tape. It does not keep x or its bytes.
func (w *Writer) Write(x *Exchange) error {
	if x.ID == "" {
		return errors.New("an exchange needs an id")
	}
	return w.format.write(x)
}

// Close completes the tape. It does not close the underlying writer.
func (w *Writer) Close() error { return w.format.close() }
