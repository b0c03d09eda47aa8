package wallclock

import (
	"testing"
	"time"
)

func TestReadings(t *testing.T) {
	noon := time.Date(2025, time.July, 1, 12, 0, 0, 0, time.UTC)
	for tz, want := range map[string]string{
		"UTC": "12:00", "Asia/Shanghai": "20:00", ":America/New_York": "08:00", "Asia/Kolkata": "17:30",
		"CST-8": "20:00", "CET-1CEST,M3.5.0,M10.5.0/3": "14:00", "no/such": "12:00",
	} {
		if got := reading(noon, tz); got.Format("15:04 MST") != want+" UTC" {
			t.Errorf("%s: got %v, want %s", tz, got, want)
		}
	}
}
