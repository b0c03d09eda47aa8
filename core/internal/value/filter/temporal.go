package filter

import (
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/value/types"
)

const secondsPerDay = 24 * 60 * 60

// timeScanner reads the parts of a date or time. A fault sets bad, and it stays set.
type timeScanner struct {
	rest string
	bad  bool
}

// parseInstant reads YYYY-MM-DD[( |T)HH:MM[:SS[.fraction]][zone]] as seconds since 1970 in UTC.
func parseInstant(text string) (n number, ok bool) {
	s := timeScanner{rest: strings.TrimSpace(text)}
	seconds := s.date()
	var nanos int64
	if s.accept(" ") || s.accept("T") {
		var clock int64
		clock, nanos = s.clock()
		seconds += clock - s.zone()
	}
	return s.result(seconds, nanos)
}

// parseClock reads HH:MM[:SS[.fraction]] as seconds since midnight.
func parseClock(text string) (n number, ok bool) {
	s := timeScanner{rest: strings.TrimSpace(text)}
	return s.result(s.clock())
}

func (s *timeScanner) result(seconds, nanos int64) (n number, ok bool) {
	total, _ := scaled(types.IntValue(seconds), 0).floor(9)
	return scaled(plus(total, types.IntValue(nanos)), 9), !s.bad && s.rest == ""
}

func (s *timeScanner) accept(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// field reads a separator and then a number of shortest to longest digits that is at most greatest.
func (s *timeScanner) field(separator string, shortest, longest int, greatest int64) int64 {
	found := s.accept(separator)
	length := min(digitsLength(s.rest), longest)
	n, _ := strconv.ParseInt(s.rest[:length], 10, 64)
	s.rest, s.bad = s.rest[length:], s.bad || !found || length < shortest || n > greatest
	return n
}

func (s *timeScanner) date() (seconds int64) {
	sign := int64(1 - 2*bit(s.accept("-")))
	year, month, day := sign*s.field("", 4, 9, 1e9), s.field("-", 1, 2, 12), s.field("-", 1, 2, 31)
	midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	s.bad = s.bad || int64(midnight.Month()) != month
	return midnight.Unix()
}

func (s *timeScanner) clock() (seconds, nanos int64) {
	seconds = 3600*s.field("", 1, 2, 23) + 60*s.field(":", 2, 2, 59)
	if !strings.HasPrefix(s.rest, ":") {
		return seconds, 0
	}
	seconds += s.field(":", 2, 2, 59)
	if s.accept(".") {
		missing := max(0, 9-digitsLength(s.rest))
		nanos = s.field("", 1, 9, 1e9) * int64(powersOfTen[missing])
	}
	return seconds, nanos
}

// zone reads Z, UTC or ±HH[[:]MM], if there is one, as seconds east of UTC.
func (s *timeScanner) zone() int64 {
	s.accept(" ")
	if s.rest == "" || s.accept("Z") || s.accept("UTC") {
		return 0
	}
	sign, mark := int64(1), "+"
	if s.rest[0] == '-' {
		sign, mark = -1, "-"
	}
	offset := 3600 * s.field(mark, 2, 2, 23)
	if s.accept(":") || s.rest != "" {
		offset += 60 * s.field("", 2, 2, 59)
	}
	return sign * offset
}
