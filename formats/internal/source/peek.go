package source

// A Peek opens another file of the input and passes it to look. It does
// nothing if there is no such file, or if that cannot be read as text.
type Peek func(path string, look func(*File))
