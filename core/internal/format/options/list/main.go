// Command list prints the table of options as JSON. The tests compare it with Paimon Java's and with the manual.
package main

import (
	"encoding/json"
	"log"
	"os"

	"paimonidx/core/internal/format/options"
)

func main() {
	var rows []map[string]any
	for _, s := range options.All() {
		rows = append(rows, map[string]any{
			"keys": s.Keys, "default": s.Default, "stance": s.Stance, "immutable": s.Traits&options.Immutable != 0,
		})
	}
	if err := json.NewEncoder(os.Stdout).Encode(rows); err != nil {
		log.Fatal(err)
	}
}
