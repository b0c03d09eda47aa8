package orc

import (
	"math"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/vec"
)

// timestamps are seconds since 2015 began in the writer's zone, or in UTC for an instant, and nanoseconds.
// If the low 3 bits of the nanoseconds are z > 0, z+1 zeros were cut from the number in the other bits.
type timestamps struct {
	seconds, nanos pickable[int64]
	epoch          int64 // the second from which the stored ones count
	clock          clock // turns an instant into the value
}

const year2015 = 1420070400

var nanoFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (v *timestamps) start(c *column) (err error) {
	zone := c.stripe.zone
	if c.node.kind == kindInstant {
		zone = c.instantZone
	}
	if v.clock, err = newClock(zone); err != nil {
		return err
	}
	if v.epoch = year2015; c.node.kind == kindTimestamp {
		v.epoch = time.Date(2015, 1, 1, 0, 0, 0, 0, v.clock.zone).Unix()
	}
	if err := v.seconds.start(&c.streams[dataStream], c.encoding(), true); err != nil {
		return err
	}
	return v.nanos.start(&c.streams[secondaryStream], c.encoding(), false)
}

func (v *timestamps) read(c *column, n int, picks []int32) error {
	seconds, err := v.seconds.next(c, n, picks)
	if err != nil {
		return err
	}
	codes, err := v.nanos.next(c, n, picks)
	if err != nil {
		return err
	}
	out, ticks := vec.View[int64](c.out.Extend(len(seconds))), c.out.Type.TicksPerSecond()
	lastSecond, lastTick := columnar.FloorDiv(math.MaxInt64, ticks)
	firstSecond, firstTick := columnar.FloorDiv(math.MinInt64, ticks)
	for i, second := range seconds {
		second += v.epoch
		nanos := codes[i] >> 3 * nanoFactors[codes[i]&7]
		if nanos < 0 { // ORC's C++ writer
			second, nanos = second-1, nanos+1e9
		} else if second < 0 && nanos > 999_999 { // Java rounds the milliseconds toward zero
			second--
		}
		if second < v.clock.from || second >= v.clock.until {
			v.clock.moveTo(second)
		}
		second += v.clock.offset
		tick := nanos
		switch ticks {
		case 1e3:
			tick /= 1e6
		case 1e6:
			tick /= 1e3
		}
		if uint64(nanos) >= 1e9 {
			return errStream
		}
		if second < firstSecond || second > lastSecond ||
			second == firstSecond && tick < firstTick || second == lastSecond && tick > lastTick {
			return columnar.OutOfRange(c.out.Type)
		}
		out[i] = second*ticks + tick // in the first second the product wraps, and the sum wraps back
	}
	return nil
}

// clock gives the offsets of a zone as java.util.TimeZone does.
type clock struct {
	zone *time.Location
	// The offset holds for these seconds since the epoch.
	offset, from, until int64
}

// Before 1900, Java applies the standard offset that the zone has today.
const year1900 = -2208988800

func newClock(name string) (clock, error) {
	zone, ok := options.JavaZone(name)
	if !ok {
		return clock{}, errs.Unsupported("its timestamps are in the time zone %q, which is not known", name)
	}
	return clock{zone: zone}, nil
}

func (c *clock) moveTo(second int64) {
	offsetAt := func(t time.Time) int64 {
		_, offset := t.In(c.zone).Zone()
		return int64(offset)
	}
	if second < year1900 {
		winter := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
		c.offset, c.from, c.until = min(offsetAt(winter), offsetAt(winter.AddDate(0, 6, 0))), math.MinInt64, year1900
		return
	}
	t := time.Unix(second, 0).In(c.zone)
	c.offset, c.from, c.until = offsetAt(t), year1900, math.MaxInt64
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		c.from = max(start.Unix(), year1900)
	}
	if !end.IsZero() {
		c.until = end.Unix()
	}
}
