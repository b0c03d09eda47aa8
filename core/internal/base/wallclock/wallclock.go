// Package wallclock tells the time as Java's LocalDateTime does: the reading of a local clock, without its zone.
// Paimon stores the creation times of data files and tags that way, and compares them with its own local clock.
package wallclock

import (
	"os"
	"strings"
	"time"
	_ "time/tzdata" // a JVM has its own zones, so it follows TZ on a machine that has none
)

// Now returns the local clock's reading, labelled as UTC.
func Now() time.Time { return At(time.Now()) }

// At returns what the local clock read at t, labelled as UTC.
func At(t time.Time) time.Time { return reading(t, os.Getenv("TZ")) }

// Offset returns how far the local clock is ahead of UTC.
func Offset() time.Duration {
	now := time.Now()
	return reading(now, os.Getenv("TZ")).Sub(now)
}

func reading(t time.Time, tz string) time.Time {
	_, offset := t.In(zone(strings.TrimPrefix(tz, ":"))).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// zone is time.Local, except that it follows a change of TZ and takes a POSIX rule such as "CST-8".
func zone(tz string) *time.Location {
	if tz == "" || tz[0] == '/' {
		return time.Local
	}
	if named, err := time.LoadLocation(tz); err == nil {
		return named
	}
	// Go parses such a rule only as the last line of a zone file. This file has UTC, for a rule that is none.
	header := "TZif2" + strings.Repeat("\x00", 31) + "\x00\x00\x00\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 7)
	ruled, err := time.LoadLocationFromTZData(tz, []byte(header+header+"\n"+tz+"\n"))
	if err != nil {
		return time.UTC
	}
	return ruled
}
