package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"sync"
)

func main() {
	var notes sync.Map
	http.HandleFunc("/notes/", func(w http.ResponseWriter, r *http.Request) {
		note, found := notes.Load(r.URL.Path)
		switch {
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			notes.Store(r.URL.Path, body)
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !found || len(note.([]byte)) == 0:
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Write(note.([]byte))
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
