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
func nthWrite(n int64, kind tableKind) step {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	if kind.onlyAdds {
		return appendStep(10*n, n, 10*n+1, n, 10*n+2, n, 10*n+3, n)
	}
	pairs := []int64{random.Int64N(10), n, 10 + random.Int64N(10), n, 20 + random.Int64N(10), n, 30 + random.Int64N(10), n}
	strategy := []string{"patch", "move"}[random.IntN(2)]
	if !kind.indexed {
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

func nthChore(n int64, kind tableKind) step {
	chores := []step{compactStep(false), expireStep, compactStep(true), racingSteps["build"], dropStep}
	if !kind.indexed {
		chores = chores[:3]
	}
	return chores[n%int64(len(chores))]
}

// work takes steps for ever, and prints a line before the first and after each.
func work(t *testing.T, role string) {
	table := must(Open(t.Context(), os.Getenv("VICTIM_TABLE"), OpenOptions{}))
	kind := kindOf(t, table)
	nth := map[string]func(int64, tableKind) step{"writer": nthWrite, "janitor": nthChore}[role]
	for n := must(strconv.ParseInt(os.Getenv("VICTIM_STEP"), 10, 64)); ; n++ {
		fmt.Println(n)
		must(0, nth(n, kind).run(t, table))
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
	rounds := 2
	if torture {
		rounds = 50
	}
	for name, o := range tableKinds {
		t.Run(name, func(t *testing.T) { killWriters(t, o, rounds) })
	}
}

func killWriters(t *testing.T, o CreateOptions, rounds int) {
	ctx, at := t.Context(), place{}.another(t)
	first := kindTable(t, at, o)
	dir, kind, want := at.dir, kindOf(t, first), readPairs(t, first, ScanOptions{})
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
			nthWrite(n, kind).model(want)
		}
		table, next := at.open(t, OpenOptions{}), maps.Clone(want)
		nthWrite(n, kind).model(next)
		expectWhole(t, table, want, next)
		// An unrelated write may bring the killed one to light, but not a part of it.
		unrelated := appendStep(5000+int64(round), 0)
		must(0, unrelated.run(t, table))
		unrelated.model(want)
		unrelated.model(next)
		if got := expectWhole(t, table, want, next); !maps.Equal(got, want) {
			want, n = next, n+1
		}
		if round%2 == 1 {
			must(0, orphansStep.run(t, table))
		}
		if problems := must(table.Verify(ctx)).Problems; len(problems) > 0 {
			t.Fatalf("round %d: verify found %v", round, problems)
		}
	}
}
