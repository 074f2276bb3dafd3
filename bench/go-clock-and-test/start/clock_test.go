package clock

import (
	"fmt"
	"testing"
)

func TestMinutes(t *testing.T) {
	if got := fmt.Sprint(Format(125)); got != "0:02:05" {
		t.Errorf("got %s", got)
	}
}
