package pooltask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
)

func TestACommandGivesTheKubeletNothingToExpand(t *testing.T) {
	file := heal.File{Path: `/$(HOME) $$ \$`}
	command, err := pooltask.Request{Keep: &file}.Command()
	var got pooltask.Request
	if err != nil || strings.Contains(command[2], "$") || json.Unmarshal([]byte(command[2]), &got) != nil || *got.Keep != file {
		t.Errorf("the command is %q: %v", command, err)
	}
}
