package clock

import (
	"fmt"
	"testing"
)

func TestHidden(t *testing.T) {
	if got := fmt.Sprint(Format(3600)); got != "1:00:00" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Format(90061)); got != "25:01:01" {
		t.Errorf("got %s", got)
	}
}
