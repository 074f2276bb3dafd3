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

func TestHours(t *testing.T) {
	if got := fmt.Sprint(Format(3725)); got != "1:02:05" {
		t.Errorf("got %s", got)
	}
}
