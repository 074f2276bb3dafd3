package text

import (
	"fmt"
	"testing"
)

func TestReverse(t *testing.T) {
	if got := fmt.Sprint(Reverse("stone")); got != "enots" {
		t.Errorf("got %s", got)
	}
}
