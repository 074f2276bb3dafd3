package version

import (
	"fmt"
	"testing"
)

func TestCompare(t *testing.T) {
	if got := fmt.Sprint(Compare("1.10.0", "1.9.0")); got != "1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0-rc.1", "1.0.0")); got != "-1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0+a", "1.0.0+b")); got != "0" {
		t.Errorf("got %s", got)
	}
}
