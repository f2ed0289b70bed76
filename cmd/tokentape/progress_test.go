package main

import (
	"strings"
	"testing"
	"time"
)

func TestMeterWaitsThenDrawsAndLeavesNothingBehind(t *testing.T) {
	var screen strings.Builder
	m := meter{w: &screen, on: true, due: time.Now().Add(time.Hour)}
	m.show(0.1)
	m.clear()
	m.due = time.Time{}
	m.show(0.425)
	m.stop()
	m.due = time.Time{}
	m.show(0.9)
	if want := "\rReading:  42%\r             \r"; screen.String() != want {
		t.Errorf("drew %q, want %q", screen.String(), want)
	}
}
