package core

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// nthWrite is the history that the writers go through, one after another.
func nthWrite(n int64, keyed bool) step {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	pairs := []int64{random.Int64N(20), n, 20 + random.Int64N(20), n}
	strategy := []string{"patch", "move"}[random.IntN(2)]
	if keyed {
		strategy = ""
	}
	switch random.IntN(5) {
	case 0:
		return appendStep(1000+n, n)
	case 1:
		return deleteStep(n - 1 - random.Int64N(3))
	}
	return upsertStep(strategy, pairs...)
}

func nthChore(n int64, keyed bool) step {
	chores := []step{compactStep(false), expireStep, compactStep(true), racingSteps["build"], dropStep}
	if keyed {
		chores = chores[:3]
	}
	return chores[n%int64(len(chores))]
}

// work takes steps for ever, and prints a line before the first and after each.
func work(t *testing.T, role string) {
	table := must(Open(t.Context(), os.Getenv("VICTIM_TABLE"), OpenOptions{}))
	keyed := len(must(table.Info(t.Context())).PrimaryKey) > 0
	nth := map[string]func(int64, bool) step{"writer": nthWrite, "janitor": nthChore}[role]
	for n := must(strconv.ParseInt(os.Getenv("VICTIM_STEP"), 10, 64)); ; n++ {
		fmt.Println(n)
		must(0, nth(n, keyed).run(t, table))
	}
}

// victim is a process that runs work.
type victim struct {
	*exec.Cmd
	lines *bufio.Scanner
	step  int64 // the one that it last began
}

func startVictim(t *testing.T, role, dir string, step int64) *victim {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledWritersLoseNothing$")
	cmd.Env = append(os.Environ(), "VICTIM="+role, "VICTIM_TABLE="+dir, fmt.Sprint("VICTIM_STEP=", step))
	cmd.Stderr = os.Stderr
	v := &victim{Cmd: cmd, lines: bufio.NewScanner(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	return v
}

func (v *victim) next() bool {
	if !v.lines.Scan() {
		return false
	}
	step, err := strconv.ParseInt(v.lines.Text(), 10, 64)
	if err == nil {
		v.step = step
	}
	return true
}

func (v *victim) kill(t *testing.T) {
	_ = v.Process.Kill() // Wait tells whether it was too late
	for v.next() {
	}
	if err := v.Wait(); v.ProcessState.Exited() {
		t.Fatalf("a process ended by itself: %v", err)
	}
}

// A writer and a janitor work on one table until both are killed. The table must
// then hold every write that was reported, and all or none of the next.
func TestKilledWritersLoseNothing(t *testing.T) {
	if role := os.Getenv("VICTIM"); role != "" {
		work(t, role)
	}
	rounds := 5
	if torture {
		rounds = 250
	}
	for name, o := range map[string]CreateOptions{"append": {}, "primary key": {PrimaryKey: []string{"id"}}} {
		t.Run(name, func(t *testing.T) { killWriters(t, o, rounds) })
	}
}

func killWriters(t *testing.T, o CreateOptions, rounds int) {
	ctx, dir, keyed := t.Context(), t.TempDir(), o.PrimaryKey != nil
	want := readPairs(t, startingTable(t, place{dir: dir}, o), ScanOptions{})
	random, n := rand.New(rand.NewPCG(5, 6)), int64(100)
	for round := range rounds {
		janitor, writer := startVictim(t, "janitor", dir, int64(round)), startVictim(t, "writer", dir, n)
		janitor.next()
		writer.next()
		// The moment is a share of the time that a write takes, however fast the machine.
		began := time.Now()
		writer.next()
		time.Sleep(time.Duration(2 * random.Float64() * float64(time.Since(began))))
		writer.kill(t)
		janitor.kill(t)

		for ; n < writer.step; n++ {
			nthWrite(n, keyed).model(want)
		}
		table := must(Open(ctx, dir, OpenOptions{}))
		got := readPairs(t, table, ScanOptions{Filter: Filter{Text: "id >= 0 AND v >= 0"}})
		if !maps.Equal(got, want) {
			nthWrite(n, keyed).model(want)
			n++
		}
		if !maps.Equal(got, want) {
			t.Fatalf("round %d, write %d: the rows are %v, want %v", round, n-1, got, want)
		}
		if round%2 == 1 {
			must(0, orphansStep.run(t, table))
		}
		if problems := must(table.Verify(ctx)).Problems; len(problems) > 0 {
			t.Fatalf("round %d: verify found %v", round, problems)
		}
	}
}
