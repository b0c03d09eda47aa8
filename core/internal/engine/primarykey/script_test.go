package primarykey_test

import (
	"testing"

	"paimonidx/core/internal/admin/scripttest"
)

func TestScripts(t *testing.T) { scripttest.Run(t, "testdata/scripts") }
